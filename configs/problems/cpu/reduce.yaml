# The problems of ../reduce.yaml in fp32, with the first size divided by 8.
op: reduce
problems:
  - {id: rows, dtype: fp32, shape: [4096, 4096], mode: sum, axes: [1]}
  - {id: columns, dtype: fp32, shape: [4096, 4096], mode: sum, axes: [0]}
  - {id: all_4d, dtype: fp32, shape: [32, 4, 280, 328], mode: sum, axes: [0, 1, 2, 3]}
  - {id: batchnorm_nchw, dtype: fp32, shape: [32, 64, 56, 56], mode: mean, axes: [0, 2, 3]}
  - {id: batchnorm_nhwc, dtype: fp32, shape: [32, 56, 56, 64], mode: mean, axes: [0, 1, 2]}
  - {id: vocab_argmax, dtype: fp32, shape: [64, 128256], mode: max, axes: [1], index: true}
  - {id: short_rows, dtype: fp32, shape: [1048576, 6], mode: sum, axes: [1]}
  - {id: middle_axis, dtype: fp32, shape: [32, 197, 1024], mode: mean, axes: [1]}
  - {id: fp8_scale, dtype: fp32, shape: [2048, 8192], mode: amax, axes: [0, 1]}
  - {id: embedding_norm, dtype: fp32, shape: [8192, 768], mode: norm2, axes: [1]}
