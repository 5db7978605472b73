op: conv
kernels:
  - {algorithm: depthwise, specialize: window}
  - {algorithm: depthwise_wide, specialize: [window, shape]}
  - {algorithm: depthwise, specialize: shape}
  - {algorithm: depthwise, specialize: shape, vector: [4, 2, 1], repeat: [1, 4, 7],
     tile: [8, 2x2, 4x4, 7x4, 1x2x2, 2x2x4]}
  - {algorithm: depthwise_wide, specialize: shape, block: 128, vector: [2, 1], slice: [16, 8],
     repeat: [1, 2], tile: [16, 7x7, 4x7, 2x14, 2x7, 1x7, 1x2x7]}

  - {algorithm: winograd_mma, specialize: window}
  - {algorithm: winograd_mma, specialize: shape, sum_bits: [64, 32], block_tile: [32x32x16, 32x16x16]}
  - {algorithm: winograd_mma, specialize: shape, sum_bits: [64, 32], block_tile: 16x32x16, vector: 1}

  # Hopper's best guess. Then tiles with as many stages as fit, of which a model keeps the likely.
  - {algorithm: hopper, specialize: window, step_bytes: guess, cluster_k: guess}
  - &turns {algorithm: hopper, specialize: window, consumers: 2, open_tiles: 2, row_axis: 1,
            reuse: 1, split_k: 1, tile: 128x128, stages: 6, blocks: 1, step_bytes: guess}
  - {<<: *turns, tile: [128x160, 128x192, 192x64, 256x32], stages: 5}
  - {<<: *turns, tile: 128x192, stages: 5, multicast: 2}
  - {<<: *turns, tile: [128x64, 128x96], stages: 7}
  - {<<: *turns, row_axis: 2, tile: [144x128, 160x128, 192x128, 256x64], stages: 5}
  - {<<: *turns, reuse: [3, 5, 7], tile: [128x128, 128x160], stages: 7}
  - {<<: *turns, reuse: [3, 5, 7], row_axis: 2, tile: [256x64, 192x128, 144x128], stages: [7, 9]}
  - &shares {<<: *turns, open_tiles: 1, split_k: [1, 2], multicast: [1, 2],
             tile: [128x256, 256x128], stages: 4}
  - {<<: *shares, multicast: 1, row_axis: 2, tile: [144x256, 160x256]}
  # Stream-K, where the last wave of tiles is nearly empty.
  - {<<: *turns, stream_k: 1, row_axis: 2, tile: 192x128, stages: 5}
  - {<<: *shares, stream_k: 1, split_k: 1, multicast: 1, tile: 128x256}
  - {<<: *shares, multicast: 1, row_axis: 2, tile: 192x256, stages: 3}
  - {<<: *shares, multicast: 1, row_axis: 2, tile: 144x128, stages: 6}
  # Many blocks for shallow sums, and small tiles for small batches.
  - &alone {<<: *turns, consumers: 1, open_tiles: 1, tile: [64x128, 64x256, 128x128], stages: 2,
            blocks: [12, 24, 36]}
  - {<<: *alone, tile: [64x64, 64x128], stages: 8, blocks: 1}
  - {<<: *alone, tile: [64x32, 64x64], stages: 8, blocks: 1, split_k: [1, 2, 4, 8, 16]}
  - {<<: *alone, tile: [64x32, 64x64], stages: 8, blocks: 1, split_k: [2, 4, 8], cluster_k: 1}

  - {algorithm: patch, specialize: [window, shape]}
  - &patch {algorithm: patch, specialize: shape, waves: [4, 8], repeat: [2, 7],
            tile: [8x16, 16x16, 8x8, 1x256], pixels: 32, stages: [1, 2]}
  - {<<: *patch, tile: [4x28, 14x8], pixels: 112, repeat: [2, 7]}
  - {<<: *patch, tile: 16x16, pixels: 64, waves: 4, repeat: 7}

  - &guess {algorithm: implicit, specialize: window, assume: guess, dies: guess, band: guess}
  - &known {<<: *guess, specialize: shape, assume: nothing}
  # AMD: one stage leaves room for a second block, and gfx950 copies straight into two.
  - &amd {<<: *known, stages: 1, wave_tile: 64x64, block_tile: {m: [128, 256], n: [128, 64]}}
  - {<<: *amd, block_tile: {m: 256, n: 256}, wave_tile: 128x64}
  - {<<: *amd, block_tile: {m: [128, 256], n: 128}, atom_side: [16, 32], priority: [0, 1]}
  - {<<: *amd, block_tile: {m: 128, n: 128}, dies: [1, 6]}
  - {<<: *amd, block_tile: {m: [128, 64], n: 64}, wave_tile: 32x32, split_k: [guess, 1]}
  # NVIDIA: a second set of fragments hides the latency of shared memory.
  - &ahead {<<: *known, fragment_sets: 2, stages: 3, block_tile: {m: 128, n: [128, 64]}, wave_tile: 64x64}
  - {<<: *ahead, block_tile: {m: 96, n: [128, 256]}, wave_tile: 48x64}
  - &fp64 {algorithm: implicit, specialize: shape, sum_bits: 64, stages: 2, split_k: [1, 2, 5],
           block_tile: [64x64x32, 128x64x32, 128x128x32], wave_tile: 64x32}
  - {<<: *fp64, block_tile: 64x64x32, wave_tile: 32x32, split_k: [1, 2, 5, 16]}
  # Steps of 16 suit fp32 and narrow inputs. Tiles of odd heights can fill the last wave of blocks.
  - &portable {algorithm: implicit, specialize: shape, stages: [2, 3], split_k: [1, 2, 5],
               block_tile: [128x128x64, 128x128x32, 256x64x32, 256x64x16], wave_tile: 64x64}
  # Wide tiles gather an input with channels first less often.
  - {<<: *portable, block_tile: [128x256x32, 64x256x32], stages: 2, split_k: [1, 3, 5, 8]}
  - {<<: *portable, block_tile: [128x64x64, 128x128x32, 128x128x16, 64x64x16], wave_tile: 64x32}
  - {<<: *portable, block_tile: [96x128x64, 160x128x64, 128x160x64], wave_tile: [48x64, 80x64, 64x80]}
  - {<<: *portable, block_tile: 144x128x64, wave_tile: 144x32}
  - {<<: *portable, block_tile: [64x32x64, 64x32x32], wave_tile: 32x16, split_k: [1, 4, 8, 16]}
