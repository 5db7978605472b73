# What is tried on a GPU for a reduction that names no kernels. See pool.gpu.yaml.
op: reduce
kernels:
  - {algorithm: packed, block: [256, 128], vector: [16, 8, 4, 2, 1]}
  - {algorithm: staged, block: [128, 64, 256], grid: [1, 1024, 2048]}

  - algorithm: rows
    block: [256, 512, 128]
    grid: [1, 1024, 2048, 4096]
    unroll: [4, 8, 2]
    team: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    specialize: window

  - {algorithm: direct, block: [256, 128], grid: 1, unroll: [8, 4, 2], specialize: window}

  - algorithm: columns
    block: [256, 512]
    grid: [1, 512, 256, 1024]
    unroll: [8, 4, 16]
    width: [32, 64, 16]
    specialize: window
