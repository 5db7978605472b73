# Shapes on which reductions tend to fall off a cliff.
op: reduce
problems:
  - {id: odd_rows, dtype: fp16, shape: [16384, 4097], mode: sum, axes: [1]}
  - {id: odd_vocab_argmax, dtype: bf16, shape: [1024, 50257], mode: max, axes: [1], index: true}
  - {id: rows_of_3, dtype: fp16, shape: [16777216, 3], mode: norm2, axes: [1]}
  - {id: rows_of_49, dtype: fp16, shape: [1048576, 49], mode: mean, axes: [1]}
  - {id: batchnorm_7x7, dtype: fp16, shape: [512, 2048, 7, 7], mode: mean, axes: [0, 2, 3]}
  - {id: int8_rows, dtype: int8, shape: [32768, 4001], mode: sum, axes: [1]}
  - {id: two_columns, dtype: fp32, shape: [16777216, 2], mode: max, axes: [0], index: true}
  - {id: three_columns, dtype: fp16, shape: [64, 512, 512, 3], mode: mean, axes: [0, 1, 2]}
  - {id: odd_columns, dtype: fp16, shape: [65536, 1001], mode: sum, axes: [0]}
  - {id: few_terms, dtype: bf16, shape: [4, 16777216], mode: sum, axes: [0]}
