# A kernel of every algorithm, as the first release wrote them. This file never changes.
format: 1
target: cpu:avx2
device: 'A device'
problems:
  - {id: pool_generic, op: pool, dtype: int8, layout: nhwc, batch: 2, channels: 24, size: 1x1, mode: max, window: 2x3, stride: 1x1, dilation: 1x1, pad_left: 0x1, pad_right: 2x1,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_direct, op: pool, dtype: int8, layout: nwc, batch: 3, channels: 16, size: 9, mode: avg, output_size: 4,
     kernels: [{algorithm: direct, block: 256, tile: '3', vector: 4, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_lines, op: pool, dtype: int8, layout: nwc, batch: 2, channels: 6, size: 31, mode: min, window: 3, stride: 2, dilation: 1, pad_left: 1, pad_right: 2,
     kernels: [{algorithm: lines, block: 2, line: 64, vector: 8, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_bwd_generic, op: pool_bwd, dtype: fp16, layout: nhwc, batch: 3, channels: 3, size: 10x2, mode: min, window: 5x5, stride: 2x2, dilation: 2x1, pad_left: 4x1, pad_right: 0x2, ceil_mode: true, index: plane, index_dtype: int32,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_bwd_direct, op: pool_bwd, dtype: bf16, layout: ncdhw, batch: 1, channels: 16, size: 1x7x1, mode: max, window: 3x3x2, stride: 2x2x1, dilation: 1x1x1, pad_left: 4x1x1, pad_right: 4x4x4, index: plane, index_dtype: int32,
     kernels: [{algorithm: direct, block: 32, tile: 1x4x3, vector: 1, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: pool_bwd_lines, op: pool_bwd, dtype: fp16, layout: ncw, batch: 3, channels: 24, size: 16, mode: max, window: 3, stride: 1, dilation: 2, pad_left: 2, pad_right: 1, index: window, index_dtype: uint8,
     kernels: [{algorithm: lines, block: 5, line: 4096, vector: 8, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_generic, op: reduce, dtype: fp16, shape: 3x3x3x2x48, axes: 0x1x2x3, mode: amax, index: true, index_dtype: int32, keepdims: true,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_direct, op: reduce, dtype: fp16, shape: 2x2x1x2x265x2x2x1, axes: 2x4, mode: sum, keepdims: true,
     kernels: [{algorithm: direct, block: 64, grid: 8, tile: 12, unroll: 3, vector: 1, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_stream, op: reduce, dtype: bf16, shape: 1x2x3x680x2, axes: 0x1x3x4, mode: norm2,
     kernels: [{algorithm: stream, block: 64, grid: 8, unroll: 4, vector: 1, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: reduce_packed, op: reduce, dtype: bf16, shape: 61x2x1x2x2x3x2x6, axes: 7, mode: norm1,
     kernels: [{algorithm: packed, block: 64, vector: 4, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_generic, op: conv, dtype: fp16, layout: nwc, batch: 1, channels: 8, size: 32, filters: 40, window: 3, stride: 1, dilation: 1, pad_left: 1, groups: 1, bias: true, activation: gelu,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_blocked, op: conv, dtype: fp16, layout: ncdhw, batch: 2, channels: 1, size: 2x1x3, filters: 8, window: 1x1x1, stride: 1x1x1, dilation: 1x1x1, groups: 1, bias: true, activation: relu,
     kernels: [{algorithm: blocked, block_tile: 12x32x20, register_tile: 4x8, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: conv_channelwise, op: conv, dtype: fp16, layout: ncdhw, batch: 2, channels: 5, size: 4x6x9, filters: 5, window: 3x2x2, stride: 3x2x3, dilation: 1x1x2, pad_left: 2x1x0, pad_right: 1x1x1, groups: 5, bias: true, output_layout: ndhwc,
     kernels: [{algorithm: channelwise, channels: 16, pixels: 4, rows: 3, specialize: window, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: gemm_generic, op: gemm, dtype: fp16, layout: cr, m: 40, n: 72, k: 8, bias: true,
     kernels: [{algorithm: generic, specialize: none, measured: {time_us: 2.5, floor_us: 2.0}}]}
  - {id: gemm_blocked, op: gemm, dtype: int8, layout: cr, m: 1, n: 8, k: 37, bias: true,
     kernels: [{algorithm: blocked, block_tile: 48x64x256, register_tile: 2x32, specialize: shape, measured: {time_us: 2.5, floor_us: 2.0}}]}
