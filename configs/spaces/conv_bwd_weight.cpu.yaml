op: conv_bwd_weight
kernels:
  - {algorithm: planewise, specialize: [window, shape]}
  - {algorithm: direct, specialize: [window, shape]}
  - {algorithm: blocked, specialize: [window, shape]}
  - {algorithm: blocked, specialize: shape, split_k: [guess, 1, 8],
     block_tile: [192x128x128, 144x256x192, 288x64x128, 96x64x256]}
