# A kernel of every algorithm, as the first release wrote them. This file never changes.
format: 1
target: cuda:sm_90
device: 'A device'
problems:
  - {id: pool_generic, op: pool, dtype: int8, layout: nhwc, batch: 3, channels: 4, size: 6x8, mode: max, window: 3x5, stride: 1x1, dilation: 3x2, pad_right: 1x1,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_direct, op: pool, dtype: int8, layout: nhwc, batch: 1, channels: 8, size: 4x9, mode: avg, window: 3x4, stride: 1x2, dilation: 2x1, pad_left: 1x2, pad_right: 0x1, count_include_pad: false,
     kernels: [{algorithm: direct, block: 32, tile: 2x4, vector: 4, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_row, op: pool, dtype: fp16, layout: nchw, batch: 3, channels: 1, size: 9x8, mode: avg, window: 4x1, stride: 2x1, dilation: 1x2, pad_left: 0x2, pad_right: 0x1,
     kernels: [{algorithm: row, block: 64, tile: 3x2, vector: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_sliding, op: pool, dtype: fp16, layout: nchw, batch: 1, channels: 4, size: 2x1527, mode: min, window: 2x13, stride: 2x2, dilation: 1x1, pad_left: 1x0, pad_right: 1x0, propagate_nan: false,
     kernels: [{algorithm: sliding, block: 64, slice: 2, tile: 1x4, vector: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_shared, op: pool, dtype: fp16, layout: ncdhw, batch: 2, channels: 4, size: 8x10x5, mode: max, window: 3x7x4, stride: 3x1x2, dilation: 1x1x1, pad_left: 1x1x1, pad_right: 0x0x1, ceil_mode: true, propagate_nan: false, strides: 3200x800x50x5x1,
     kernels: [{algorithm: shared, block: 256, share: 8, vector: 1, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_global_rows, op: pool, dtype: fp16, layout: nchw, batch: 2, channels: 6, size: 3x1, mode: avg, window: 3x1, stride: 3x1, dilation: 1x1,
     kernels: [{algorithm: global_rows, block: 256, grid: 8, team: 8, unroll: 3, vector: 2, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_global_staged, op: pool, dtype: fp16, layout: nchw, batch: 3, channels: 4, size: 1x16, mode: avg, window: 1x16, stride: 1x16, dilation: 1x1,
     kernels: [{algorithm: global_staged, block: 64, grid: 1, vector: 1, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_global_columns, op: pool, dtype: fp16, layout: nwc, batch: 2, channels: 16, size: 22, mode: max, window: 22, stride: 22, dilation: 1,
     kernels: [{algorithm: global_columns, block: 32, grid: 8, unroll: 1, vector: 8, width: 1, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_bwd_generic, op: pool_bwd, dtype: fp16, layout: ndhwc, batch: 3, channels: 3, size: 8x1x7, mode: avg, output_size: 2x2x5, strides: 108x1x36x18x3,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_bwd_direct, op: pool_bwd, dtype: fp32, layout: ncdhw, batch: 1, channels: 2, size: 1x2x1, mode: max, window: 2x1x1, stride: 2x1x1, dilation: 1x3x3, pad_left: 1x2x0, ceil_mode: true, index: plane, index_dtype: int32,
     kernels: [{algorithm: direct, block: 32, tile: 1x3x1, vector: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_generic, op: reduce, dtype: fp16, shape: 4x1x5x341, axes: 0x1x2x3, mode: min, propagate_nan: false, keepdims: true, strides: 4188x1705x349x1,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_direct, op: reduce, dtype: bf16, shape: 5x48, axes: 0, mode: amax,
     kernels: [{algorithm: direct, block: 1, grid: 40, tile: 3, unroll: 1, vector: 8, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_columns, op: reduce, dtype: fp16, shape: 3x2x3x2x9x16, axes: 0x2x4x5, mode: min, propagate_nan: false,
     kernels: [{algorithm: columns, block: 64, grid: 8, unroll: 2, vector: 1, width: 1, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_rows, op: reduce, dtype: fp16, shape: 7x1668, axes: 0x1, mode: mean,
     kernels: [{algorithm: rows, block: 1, grid: 40, team: 1, unroll: 1, vector: 8, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_packed, op: reduce, dtype: fp16, shape: 53x3x1x3x3x3, axes: 5, mode: amax, propagate_nan: false, index: true, index_dtype: int32,
     kernels: [{algorithm: packed, block: 64, vector: 1, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_staged, op: reduce, dtype: fp16, shape: 4x1x70x16, axes: 0x1x3, mode: amax, index: true, index_dtype: int64, keepdims: true,
     kernels: [{algorithm: staged, block: 64, grid: 8, vector: 2, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_generic, op: conv, dtype: fp16, layout: nwc, batch: 1, channels: 4, size: 1, filters: 40, window: 1, stride: 2, dilation: 2, pad_left: 1, pad_right: 1, groups: 1,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_implicit, op: conv, dtype: int8, layout: nhwc, batch: 1, channels: 8, size: 9x3, filters: 24, window: 3x2, stride: 2x1, dilation: 1x1, pad_left: 0x1, pad_right: 0x1, groups: 1, bias: true, activation: relu,
     kernels: [{algorithm: implicit, block_tile: 32x16x32, split_k: 2, stages: 3, sum_bits: 32, vector: 4, wave_tile: 32x16, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_hopper, op: conv, dtype: fp16, layout: nwc, batch: 1, channels: 136, size: 9, filters: 136, window: 3, stride: 1, dilation: 1, pad_right: 1, groups: 1,
     kernels: [{algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 2, tile: 128x128, vector: 8, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_depthwise, op: conv, dtype: fp16, layout: nwc, batch: 1, channels: 1, size: 75, filters: 1, window: 1, stride: 2, dilation: 1, pad_left: 4, pad_right: 1, groups: 1, activation: relu,
     kernels: [{algorithm: depthwise, block: 32, repeat: 1, tile: '3', vector: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_patch, op: conv, dtype: bf16, layout: ndhwc, batch: 2, channels: 8, size: 5x6x4, filters: 1, window: 2x1x2, stride: 2x2x1, dilation: 1x3x2, pad_left: 0x0x1, pad_right: 1x2x0, groups: 1,
     kernels: [{algorithm: patch, filters: 8, pixels: 16, repeat: 1, stages: 1, tile: 4x8, vector: 1, waves: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: gemm_generic, op: gemm, dtype: fp16, layout: cc, m: 40, n: 5, k: 100, activation: silu,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: gemm_implicit, op: gemm, dtype: fp32, layout: rr, m: 16, n: 24, k: 1, activation: silu,
     kernels: [{algorithm: implicit, block_tile: 32x16x32, split_k: 1, stages: 2, sum_bits: 32, vector: 1, wave_tile: 32x16, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: gemm_hopper, op: gemm, dtype: bf16, layout: rc, m: 200, n: 5, k: 64, bias: true,
     kernels: [{algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 2, tile: 128x128, vector: 1, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
