op: gemm
kernels:
  - {algorithm: implicit}
  - &portable {algorithm: implicit, specialize: shape, stages: [2, 3], split_k: [1, 2, 4, 8, 32],
               block_tile: [128x128x64, 128x128x32, 256x128x32], wave_tile: 64x64}
  - {<<: *portable, block_tile: [128x64x64, 128x128x32, 128x128x16, 64x64x16], wave_tile: 64x32}
  - {<<: *portable, block_tile: [16x64x128, 16x64x64, 32x64x64], wave_tile: 16x16}
