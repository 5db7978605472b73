op: conv_bwd_weight
kernels:
  - {algorithm: depthwise, specialize: window}
  - {algorithm: depthwise, specialize: shape, vector: [4, 2, 1], tile: [8, 2x4, 4x4, 7x4, 7x7, 2x2x4],
     split_k: [128, 256, 512, 1024, 2048]}
  - {algorithm: direct, specialize: window}

  # The result is small and the sum long, so the splits are what fills the chip.
  - {algorithm: hopper, specialize: window}
  - &shares {algorithm: hopper, specialize: window, consumers: 2, open_tiles: 1, row_axis: 1, reuse: 1,
             tile: [128x256, 256x128], stages: 4,
             split_k: [1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 16, 22, 26, 29, 33, 44, 66, 132]}
  - {<<: *shares, reuse: 3, row_axis: 2, tile: 192x128, stages: 8}
  - {<<: *shares, reuse: 3, row_axis: 2, consumers: 1, tile: 192x64, stages: 12}
  - {<<: *shares, tile: [128x192, 256x64], stages: 5}
  - {<<: *shares, tile: 128x128, stages: 6}
  - {<<: *shares, row_axis: 2, tile: 192x256}
  - {<<: *shares, row_axis: 2, tile: 192x128, stages: 5}
  - {<<: *shares, row_axis: 2, consumers: 1, tile: [64x64, 128x64, 192x64], stages: [3, 6]}

  - {algorithm: patch, specialize: window}
  - {algorithm: patch, specialize: shape, tile: [8x16, 16x16, 4x32, 1x128], split_k: [264, 396, 528, 792]}

  - &guess {algorithm: implicit, specialize: window, assume: guess, dies: guess, band: guess}
  - &known {<<: *guess, specialize: shape, assume: nothing}
  - {<<: *known, sum_bits: 64, stages: 2, block_tile: 128x128x32, wave_tile: [32x32, 32x64],
     split_k: [1, 2, 4, 7, 14, 29, 66, 132]}
  - &wide {<<: *known, block_tile: {m: [128, 256], n: 128}, wave_tile: 64x64, split_k: [1, 2, 4, 8, 16, 32, 64]}
  - {<<: *wide, block_tile: {m: [192, 128], n: 64}, wave_tile: 64x32, split_k: [8, 32, 64, 128, 256]}
  - {<<: *wide, block_tile: {m: 64, n: [64, 32]}, wave_tile: 32x32, split_k: [1, 4, 16, 64, 256]}
