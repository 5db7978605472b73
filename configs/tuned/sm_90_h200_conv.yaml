# Winners, as written by `tilewright report --yaml`.
format: 1
target: cuda:sm_90
device: 'NVIDIA H200 (sm_90, 132 compute units)'
problems:
  - id: ck_default
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 192
    size: 71x71
    filters: 256
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, specialize: window, measured: {time_us: 198.64, floor_us: 79.3}}
  - id: resnet_stem_7x7
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 3
    size: 224x224
    filters: 64
    window: 7x7
    stride: 2x2
    dilation: 1x1
    pad_left: 3x3
    pad_right: 3x3
    groups: 1
    kernels:
      - {algorithm: patch, filters: 64, pixels: 32, repeat: 14, stages: 1, tile: 16x16, vector: 8, waves: 8, specialize: shape, measured: {time_us: 313.3, floor_us: 115.65}}
      - {algorithm: patch, filters: 64, pixels: 32, repeat: 16, stages: 1, tile: 8x16, vector: 8, waves: 4, specialize: window, measured: {time_us: 321.84, floor_us: 116.2}}
  - id: resnet_56_3x3
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 64
    size: 56x56
    filters: 64
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 88.41, floor_us: 49.25}}
  - id: resnet_28_3x3
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 128
    size: 28x28
    filters: 128
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 144x128, vector: 8, specialize: window, measured: {time_us: 81.15, floor_us: 25.64}}
  - id: resnet_14_3x3
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 256
    size: 14x14
    filters: 256
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 78.0, floor_us: 13.84}}
  - id: resnet_7_3x3
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 512
    size: 7x7
    filters: 512
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 75.51, floor_us: 8.68}}
  - id: resnet_56_1x1
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 64
    size: 56x56
    filters: 256
    window: 1x1
    stride: 1x1
    dilation: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 48, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 2, tile: 64x256, vector: 8, specialize: window, measured: {time_us: 134.82, floor_us: 120.92}}
  - id: resnet_14_1x1
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 1024
    size: 14x14
    filters: 256
    window: 1x1
    stride: 1x1
    dilation: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 41.11, floor_us: 31.76}}
  - id: resnet_7_batch1
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 1
    channels: 512
    size: 7x7
    filters: 512
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, cluster_k: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 3, row_axis: 1, split_k: 6, stages: 12, tile: 64x32, vector: 8, specialize: window, measured: {time_us: 5.0, floor_us: 2.58}}
  - id: diffusion_unet
    op: conv
    dtype: bf16
    layout: nhwc
    batch: 16
    channels: 320
    size: 64x64
    filters: 320
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 147.9, floor_us: 21.45}}
  - id: deeplab_dilated
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 8
    channels: 2048
    size: 33x33
    filters: 256
    window: 3x3
    stride: 1x1
    dilation: 6x6
    pad_left: 6x6
    pad_right: 6x6
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 144x128, vector: 8, specialize: window, measured: {time_us: 107.69, floor_us: 13.13}}
  - id: resnext_grouped
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 256
    size: 28x28
    filters: 256
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 32
    kernels:
      - {algorithm: patch, filters: 64, pixels: 112, repeat: 14, stages: 2, tile: 4x28, vector: 8, waves: 8, specialize: shape, measured: {time_us: 43.96, floor_us: 25.56}}
      - {algorithm: patch, filters: 64, pixels: 64, repeat: 4, stages: 1, tile: 8x8, vector: 8, waves: 8, specialize: window, measured: {time_us: 64.838, floor_us: 25.882}}
  - id: mobilenet_depthwise
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 144
    size: 56x56
    filters: 144
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 144
    kernels:
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 61.45, floor_us: 55.13}}
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 79.666, floor_us: 55.963}}
  - id: convnext_depthwise
    op: conv
    dtype: bf16
    layout: nhwc
    batch: 128
    channels: 96
    size: 56x56
    filters: 96
    window: 7x7
    stride: 1x1
    dilation: 1x1
    pad_left: 3x3
    pad_right: 3x3
    groups: 96
    kernels:
      - {algorithm: depthwise, block: 128, repeat: 7, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 121.26, floor_us: 37.64}}
      - {algorithm: depthwise, block: 128, repeat: 4, tile: 4x4, vector: 2, specialize: window, measured: {time_us: 164.31, floor_us: 38.145}}
  - id: resnet_28_nchw
    op: conv
    dtype: fp16
    layout: nchw
    batch: 256
    channels: 128
    size: 28x28
    filters: 128
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 108.13, floor_us: 25.63}}
  - id: resnet_28_fp32
    op: conv
    dtype: fp32
    layout: nhwc
    batch: 64
    channels: 128
    size: 28x28
    filters: 128
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: winograd_mma, block_tile: 32x32x16, sum_bits: 64, vector: 2, waves: 8, specialize: shape, measured: {time_us: 183.19, floor_us: 13.92}}
  - id: whisper_1d
    op: conv
    dtype: fp16
    layout: nwc
    batch: 16
    channels: 768
    size: 3000
    filters: 768
    window: 3
    stride: 2
    dilation: 1
    pad_left: 1
    pad_right: 1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, specialize: window, measured: {time_us: 112.5, floor_us: 27.98}}
  - id: unet3d
    op: conv
    dtype: fp16
    layout: ndhwc
    batch: 2
    channels: 64
    size: 64x64x64
    filters: 64
    window: 3x3x3
    stride: 1x1x1
    dilation: 1x1x1
    pad_left: 1x1x1
    pad_right: 1x1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 151.75, floor_us: 33.0}}
  - id: square
    op: gemm
    dtype: fp16
    layout: rc
    m: 4096
    n: 4096
    k: 4096
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 4, tile: 128x256, vector: 8, specialize: none, measured: {time_us: 188.77, floor_us: 25.05}}
  - id: llm_decode
    op: gemm
    dtype: bf16
    layout: rc
    m: 16
    n: 4096
    k: 14336
    kernels:
      - {algorithm: hopper, blocks: 1, cluster_k: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 2, stages: 12, tile: 16x64, vector: 8, specialize: none, measured: {time_us: 30.2, floor_us: 29.0}}
  - id: deep_k
    op: gemm
    dtype: fp16
    layout: rc
    m: 256
    n: 256
    k: 65536
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 16, stages: 8, tile: 128x64, vector: 8, specialize: none, measured: {time_us: 22.55, floor_us: 17.39}}
  - id: ragged
    op: gemm
    dtype: fp16
    layout: rc
    m: 1000
    n: 1000
    k: 8200
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 4, stages: 4, tile: 128x256, vector: 8, specialize: none, measured: {time_us: 33.39, floor_us: 9.69}}
  - id: mobilenet_depthwise_fused
    op: conv
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 144
    size: 56x56
    filters: 144
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 144
    epilogue: bias,add,relu
    kernels:
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 89.52, floor_us: 82.29}}
  - id: mobilenet_depthwise_data
    op: conv_bwd_data
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 144
    size: 56x56
    filters: 144
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 144
    kernels:
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 63.56, floor_us: 55.14}}
  - id: resnet_28_fp32_data
    op: conv_bwd_data
    dtype: fp32
    layout: nhwc
    batch: 64
    channels: 128
    size: 28x28
    filters: 128
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: winograd_mma, block_tile: 32x32x16, sum_bits: 64, vector: 2, waves: 8, specialize: shape, measured: {time_us: 189.53, floor_us: 13.92}}
  - id: resnet_28_fp32_fused
    op: conv
    dtype: fp32
    layout: nhwc
    batch: 64
    channels: 128
    size: 28x28
    filters: 128
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    epilogue: bias,add,relu
    kernels:
      - {algorithm: winograd_mma, block_tile: 32x32x16, sum_bits: 64, vector: 2, waves: 8, specialize: shape, measured: {time_us: 198.6, floor_us: 19.8}}
