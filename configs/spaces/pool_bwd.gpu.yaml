# What is tried on a GPU for a backward problem that names no kernels. See pool.gpu.yaml.
op: pool_bwd
kernels:
  - {algorithm: direct, specialize: [window, shape]}
  - algorithm: direct
    block: [128, 256]
    tile: [1, 2, 4, 1x1, 2x1, 4x1, 2x2, 4x2, 1x1x1, 1x2x1, 1x2x2]
    vector: [8, 4, 2, 1]
    specialize: [window, shape]
