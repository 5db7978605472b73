op: pool_bwd
kernels:
  - {algorithm: direct, block: [256, 128, 512], specialize: [window, shape],
     tile: [1, 1x1, 1x1x1, 2, 1x2, 2x1, 2x2, 4x2, 1x2x2, 2x2x2]}
