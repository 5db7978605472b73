# Winners, as written by `tilewright report --yaml`.
format: 1
target: cuda:sm_90
device: 'NVIDIA H100 80GB HBM3 (sm_90, 132 compute units)'
problems:
  - id: rows
    op: reduce
    dtype: fp16
    shape: 32768x4096
    axes: 1
    mode: sum
    kernels:
      - {algorithm: rows, block: 128, grid: 1, team: 128, unroll: 2, vector: 8, specialize: window, measured: {time_us: 85.341, floor_us: 89.613}}
  - id: columns
    op: reduce
    dtype: fp16
    shape: 32768x4096
    axes: 0
    mode: sum
    kernels:
      - {algorithm: columns, block: 512, grid: 256, unroll: 8, vector: 8, width: 16, specialize: window, measured: {time_us: 88.384, floor_us: 89.496}}
  - id: all_4d
    op: reduce
    dtype: fp32
    shape: 256x4x280x328
    axes: 0x1x2x3
    mode: sum
    kernels:
      - {algorithm: rows, block: 512, grid: 2048, team: 512, unroll: 4, vector: 4, specialize: window, measured: {time_us: 121.01, floor_us: 124.64}}
  - id: batchnorm_nchw
    op: reduce
    dtype: fp16
    shape: 256x64x56x56
    axes: 0x2x3
    mode: mean
    kernels:
      - {algorithm: rows, block: 512, grid: 4096, team: 512, unroll: 2, vector: 8, specialize: window, measured: {time_us: 35.914, floor_us: 35.404}}
  - id: batchnorm_nhwc
    op: reduce
    dtype: fp16
    shape: 256x56x56x64
    axes: 0x1x2
    mode: mean
    kernels:
      - {algorithm: columns, block: 512, grid: 256, unroll: 8, vector: 8, width: 32, specialize: window, measured: {time_us: 37.084, floor_us: 35.346}}
  - id: vocab_argmax
    op: reduce
    dtype: bf16
    shape: 512x128256
    axes: 1
    mode: max
    index: true
    index_dtype: int32
    kernels:
      - {algorithm: rows, block: 256, grid: 1, team: 256, unroll: 4, vector: 8, specialize: window, measured: {time_us: 45.7, floor_us: 44.637}}
  - id: short_rows
    op: reduce
    dtype: fp32
    shape: 8388608x6
    axes: 1
    mode: sum
    kernels:
      - {algorithm: packed, block: 256, vector: 2, specialize: window, measured: {time_us: 76.686, floor_us: 78.583}}
  - id: middle_axis
    op: reduce
    dtype: fp16
    shape: 256x197x1024
    axes: 1
    mode: mean
    kernels:
      - {algorithm: columns, block: 256, grid: 1, unroll: 4, vector: 8, width: 64, specialize: window, measured: {time_us: 35.443, floor_us: 35.657}}
  - id: fp8_scale
    op: reduce
    dtype: bf16
    shape: 16384x8192
    axes: 0x1
    mode: amax
    kernels:
      - {algorithm: rows, block: 512, grid: 2048, team: 512, unroll: 2, vector: 8, specialize: window, measured: {time_us: 88.085, floor_us: 89.536}}
  - id: embedding_norm
    op: reduce
    dtype: fp32
    shape: 65536x768
    axes: 1
    mode: norm2
    kernels:
      - {algorithm: rows, block: 512, grid: 1, team: 32, unroll: 8, vector: 4, specialize: window, measured: {time_us: 65.368, floor_us: 67.702}}
