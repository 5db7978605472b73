op: gemm
kernels:
  # Hopper's best guess. Then tiles with as many stages as fit, of which a model keeps the likely.
  - {algorithm: hopper, specialize: none, stream_k: guess, cluster_k: guess}
  - &pair {algorithm: hopper, specialize: none, consumers: 2, open_tiles: 1, row_axis: 1,
           multicast: [1, 2], split_k: [1, 2, 4, 8, 16, 32], tile: 128x128, stages: 6, blocks: 1}
  - {<<: *pair, open_tiles: 2, split_k: 1}
  - {<<: *pair, tile: [128x256, 256x128], stages: 4}
  - {<<: *pair, open_tiles: 2, split_k: 1, tile: [128x160, 128x192], stages: 5}
  - {<<: *pair, tile: 128x64, stages: 8}
  - {<<: *pair, tile: 128x192, stages: 5, split_k: 1}
  - {<<: *pair, row_axis: 2, tile: [128x256, 160x256], stages: 4, split_k: 1}
  - &turned {<<: *pair, open_tiles: 2, split_k: 1, row_axis: 2, tile: [144x128, 192x128], stages: 5}
  # Stream-K, where the last wave of tiles is nearly empty.
  - {<<: *turned, stream_k: 1, multicast: 1, tile: 192x128}
  - {<<: *pair, stream_k: 1, multicast: 1, split_k: 1, tile: 128x256, stages: 4}
  # For batches of small products.
  - {<<: *pair, consumers: 1, multicast: 1, split_k: 1, tile: [64x64, 64x128], stages: 2, blocks: [2, 3]}
  # For few rows, as in decoding.
  - &alone {<<: *pair, consumers: 1, multicast: 1, tile: [64x32, 64x64], stages: 12}
  - {<<: *alone, row_axis: 2, tile: [16x64, 16x128, 32x64, 32x128], stages: 10, split_k: [1, 2, 4, 8]}
  # Few splits are added up sooner in a cluster.
  - &joined {<<: *pair, multicast: 1, cluster_k: 1, split_k: [2, 3, 4], tile: [128x64, 128x128]}
  - {<<: *joined, consumers: 1, tile: 64x64, stages: 12}
  - {<<: *joined, consumers: 1, row_axis: 2, tile: [16x64, 32x64], stages: 12}

  - &guess {algorithm: implicit, specialize: none, assume: guess, dies: guess, band: guess}
  - &known {<<: *guess, specialize: shape, assume: nothing}
  # AMD: one stage leaves room for a second block, and gfx950 copies straight into two.
  - &amd {<<: *known, stages: 1, wave_tile: 64x64, block_tile: {m: 128, n: 128}}
  - {<<: *amd, block_tile: {m: 256, n: [256, 128]}, wave_tile: 128x64}
  - {<<: *amd, block_tile: {m: [128, 256], n: 128}, atom_side: [16, 32], priority: [0, 1]}
  - {<<: *amd, band: 1, dies: [1, 6, 8]}
  - {<<: *amd, block_tile: {m: [128, 64], n: 64}, wave_tile: 32x32, split_k: [guess, 1]}
  # NVIDIA: a second set of fragments hides the latency of shared memory.
  - {<<: *known, fragment_sets: 2, stages: 3, block_tile: {m: 128, n: [128, 256]}, wave_tile: 64x64}
  - &fp64 {algorithm: implicit, specialize: shape, sum_bits: 64, stages: 2, split_k: [1, 2, 4, 32],
           block_tile: [128x64x32, 128x128x32], wave_tile: 64x32}
  - {<<: *fp64, block_tile: 64x64x32, wave_tile: 32x32}
  - &portable {algorithm: implicit, specialize: shape, stages: [2, 3], split_k: [1, 2, 4, 8, 32],
               block_tile: [128x128x64, 128x128x32, 256x128x32], wave_tile: 64x64}
  - {<<: *portable, block_tile: [128x64x64, 128x128x32, 128x128x16, 64x64x16], wave_tile: 64x32}
  - {<<: *portable, block_tile: [16x64x128, 16x64x64, 32x64x64], wave_tile: 16x16}
