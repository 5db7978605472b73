# For conv_bwd_data too. Both go on with the space of conv.
op: conv_transpose
kernels:
  - {algorithm: direct, specialize: none, pixels: [4, 2, 8]}
  - {algorithm: overlap, specialize: none, assume: guess}
  - {algorithm: overlap, specialize: none, assume: guess, block_tile: {m: [128, 256]}, wave_tile: {m: [32, 64]},
     stages: [1, 2, 3]}
