# What is tried on a GPU for a pooling problem that names no kernels. An algorithm's advice drops
# what is probably slow, and the first kernel that is left is the default. A knob that is left out
# gets the algorithm's guess for the problem.
op: pool
kernels:
  - {algorithm: global_staged, block: [128, 64, 256], grid: 1}
  - algorithm: global_rows
    grid: [1, 1024, 2048]
    unroll: [4, 2]
    team: [1, 2, 4, 8, 16, 32, 64, 128, 256]
  - {algorithm: global_columns, block: [256, 512], grid: [512, 256], unroll: [8, 4]}

  - {algorithm: shared, specialize: [window, shape]}
  - {algorithm: sliding, specialize: [window, shape]}
  - {algorithm: row, specialize: [window, shape]}
  - {algorithm: direct, specialize: [window, shape]}

  - algorithm: shared
    block: [256, 512, 1024]
    share: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
    specialize: [window, shape]

  - algorithm: sliding
    block: [64, 96, 128, 192]
    slice: [1, 4, 8]
    specialize: [window, shape]
  - algorithm: sliding
    slice: [1, 4, 8]
    tile: [16, 32, 7x7, 10x10, 13x13, 2x4x7, 4x4x4, 4x7x7, 8x2x7]
    specialize: window

  - algorithm: row
    block: [128, 256]
    tile: [1, 2, 4, 8, 1x1, 2x1, 4x1, 1x2, 2x2, 4x2, 1x4, 2x4, 4x4, 1x8, 2x8, 4x8,
           1x1x1, 1x2x1, 1x1x2, 1x2x2, 1x1x4, 1x2x4, 1x1x8]
    specialize: window

  - algorithm: direct
    block: [128, 256, 512]
    tile: [1, 2, 4, 8, 1x1, 2x1, 4x1, 2x2, 4x2, 4x4, 1x1x1, 1x2x1, 1x2x2, 2x2x2, 2x4x2, 4x2x2]
    vector: [16, 8, 4, 2, 1]
    specialize: [window, shape]
