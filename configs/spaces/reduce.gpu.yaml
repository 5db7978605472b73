op: reduce
kernels:
  - {algorithm: packed, block: [256, 128], vector: [16, 8, 4, 2, 1]}
  - {algorithm: rows, specialize: window, block: [256, 512, 128], grid: [1, 1024, 2048, 4096],
     unroll: [4, 8, 2], team: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]}
  - {algorithm: direct, specialize: window, block: [256, 128], grid: 1, unroll: [8, 4, 16, 2]}
  - {algorithm: columns, specialize: window, block: [256, 512], grid: [1, 512, 1024, 2048],
     unroll: [8, 4, 16], width: [32, 16, 8, 64, 128]}
