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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, specialize: window, measured: {time_us: 201.72, floor_us: 80.032}}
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
      - {algorithm: patch, filters: 64, pixels: 32, repeat: 7, stages: 1, tile: 16x16, vector: 8, waves: 8, specialize: shape, measured: {time_us: 317.95, floor_us: 116.2}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 90.587, floor_us: 49.766}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 82.918, floor_us: 26.019}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 78.676, floor_us: 14.086}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 75.872, floor_us: 8.9172}}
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
      - {algorithm: hopper, blocks: 36, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 2, tile: 64x256, vector: 8, specialize: window, measured: {time_us: 140.59, floor_us: 121.93}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 40.25, floor_us: 32.218}}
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 8, stages: 8, tile: 64x32, vector: 8, specialize: window, measured: {time_us: 5.6823, floor_us: 2.6708}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 148.84, floor_us: 21.764}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 1, stages: 6, tile: 144x128, vector: 8, specialize: window, measured: {time_us: 109.59, floor_us: 13.319}}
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
      - {algorithm: patch, filters: 64, pixels: 112, repeat: 7, stages: 2, tile: 4x28, vector: 8, waves: 8, specialize: shape, measured: {time_us: 48.133, floor_us: 25.882}}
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
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 63.484, floor_us: 55.963}}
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
      - {algorithm: depthwise, block: 128, repeat: 7, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 117.29, floor_us: 38.145}}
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 108.83, floor_us: 25.878}}
