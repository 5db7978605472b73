op: conv
kernels:
  - {algorithm: implicit, specialize: [window, shape]}
  # Steps of 16 suit fp32 and narrow inputs. Tiles of odd heights can fill the last wave of blocks.
  - &portable {algorithm: implicit, specialize: shape, stages: [2, 3], split_k: [1, 2, 5],
               block_tile: [128x128x64, 128x128x32, 256x64x32, 256x64x16], wave_tile: 64x64}
  - {<<: *portable, block_tile: [128x64x64, 128x128x32, 128x128x16, 64x64x16], wave_tile: 64x32}
  - {<<: *portable, block_tile: [96x128x64, 160x128x64, 128x160x64], wave_tile: [48x64, 80x64, 64x80]}
  - {<<: *portable, block_tile: 144x128x64, wave_tile: 144x32}
  - {<<: *portable, block_tile: [64x32x64, 64x32x32], wave_tile: 32x16, split_k: [1, 4, 8, 16]}
