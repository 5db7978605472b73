# Winners, as written by `tilewright report --yaml`.
format: 1
target: cuda:sm_90
device: 'NVIDIA H100 80GB HBM3 (sm_90, 132 compute units)'
compiler: 'Cuda compilation tools, release 13.0, V13.0.88; Build cuda_13.0.r13.0/compiler.36424714_0'
problems:
  - id: ck_default_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 256x64, vector: 8, weights: in_place, specialize: none, measured: {time_us: 266.31, floor_us: 111.66, spread: 0.024}}  # 551 TFLOP/s
  - id: resnet_stem_7x7_data
    op: conv_bwd_data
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
      - {algorithm: overlap, assume: whole, block_tile: 128x32x64, stages: 2, vector: 8, wave_tile: 32x32, specialize: none, measured: {time_us: 761.65, floor_us: 161.95, spread: 0.003}}  # 79.3 TFLOP/s
  - id: resnet_56_3x3_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 94.701, floor_us: 69.483, spread: 0.003}}  # 625 TFLOP/s
  - id: resnet_28_3x3_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 256x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 88.336, floor_us: 35.692, spread: 0.054}}  # 670 TFLOP/s
  - id: resnet_14_3x3_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, weights: in_place, specialize: window, measured: {time_us: 79.757, floor_us: 19.122, spread: 0.008}}  # 742 TFLOP/s
  - id: resnet_7_3x3_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, weights: in_place, specialize: window, measured: {time_us: 76.647, floor_us: 11.759, spread: 0.011}}  # 772 TFLOP/s
  - id: resnet_56_1x1_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 8, tile: 64x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 174.03, floor_us: 170.44, spread: 0.004}}  # 151 TFLOP/s
  - id: resnet_14_1x1_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, weights: in_place, specialize: window, measured: {time_us: 51.799, floor_us: 44.372, spread: 0.015}}  # 508 TFLOP/s
  - id: resnet_7_batch1_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 3, row_axis: 1, split_k: 8, stages: 12, tile: 64x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 6.8839, floor_us: 3.0977, spread: 0.004}}  # 33.6 TFLOP/s
  - id: diffusion_unet_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 150.39, floor_us: 30.083, spread: 0.002}}  # 803 TFLOP/s
  - id: deeplab_dilated_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 1, stages: 3, tile: 192x256, vector: 8, weights: in_place, specialize: window, measured: {time_us: 111.72, floor_us: 18.1, spread: 0.019}}  # 736 TFLOP/s
  - id: resnext_grouped_data
    op: conv_bwd_data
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
      - {algorithm: patch, filters: 64, pixels: 112, repeat: 7, stages: 2, tile: 4x28, vector: 8, waves: 8, specialize: shape, measured: {time_us: 51.035, floor_us: 35.581, spread: 0.003}}  # 72.5 TFLOP/s
      - {algorithm: patch, filters: 64, pixels: 64, repeat: 4, stages: 1, tile: 8x8, vector: 8, waves: 8, specialize: window, measured: {time_us: 68.849, floor_us: 35.581, spread: 0.004}}  # 53.7 TFLOP/s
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
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 4, specialize: shape, measured: {time_us: 82.549, floor_us: 77.911, spread: 0.001}}  # 12.6 TFLOP/s
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 90.821, floor_us: 77.911, spread: 0.002}}  # 11.5 TFLOP/s
  - id: convnext_depthwise_data
    op: conv_bwd_data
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
      - {algorithm: depthwise, block: 128, repeat: 7, tile: 7x4, vector: 2, specialize: shape, measured: {time_us: 125.2, floor_us: 52.464, spread: 0.007}}  # 30.2 TFLOP/s
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x7, vector: 1, specialize: window, measured: {time_us: 215.09, floor_us: 52.464, spread: 0.002}}  # 17.6 TFLOP/s
  - id: resnet_28_nchw_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, weights: copied, specialize: window, measured: {time_us: 127.45, floor_us: 35.685, spread: 0.005}}  # 464 TFLOP/s
  - id: whisper_1d_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, weights: in_place, specialize: none, measured: {time_us: 121.35, floor_us: 39.455, spread: 0.006}}  # 700 TFLOP/s
  - id: unet3d_data
    op: conv_bwd_data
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, weights: in_place, specialize: window, measured: {time_us: 154.44, floor_us: 46.007, spread: 0.002}}  # 751 TFLOP/s
  - id: ck_default_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 2, split_k: 7, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 203.46, floor_us: 111.65, spread: 0.023}}  # 721 TFLOP/s
  - id: resnet_stem_7x7_weight
    op: conv_bwd_weight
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
      - {algorithm: patch, filters: 64, split_k: 396, tile: 8x16, vector: 8, wave_tile: 80x32, specialize: shape, measured: {time_us: 329.52, floor_us: 162.28, spread: 0.007}}  # 183 TFLOP/s
      - {algorithm: patch, filters: 64, split_k: 396, tile: 8x16, vector: 8, wave_tile: 80x32, specialize: window, measured: {time_us: 331.79, floor_us: 162.28, spread: 0.007}}  # 182 TFLOP/s
  - id: resnet_56_3x3_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, planes: copied, reuse: 3, row_axis: 2, split_k: 44, stages: 12, tile: 192x64, vector: 8, specialize: window, measured: {time_us: 83.627, floor_us: 69.23, spread: 0.005}}  # 708 TFLOP/s
  - id: resnet_28_3x3_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, planes: copied, reuse: 1, row_axis: 2, split_k: 22, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 81.85, floor_us: 35.694, spread: 0.002}}  # 723 TFLOP/s
  - id: resnet_14_3x3_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 1, split_k: 7, stages: 4, tile: 128x256, vector: 8, specialize: window, measured: {time_us: 83.42, floor_us: 19.067, spread: 0.015}}  # 710 TFLOP/s
  - id: resnet_7_3x3_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, planes: copied, reuse: 1, row_axis: 2, split_k: 4, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 94.539, floor_us: 11.766, spread: 0.017}}  # 626 TFLOP/s
  - id: resnet_56_1x1_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 2, split_k: 33, stages: 6, tile: 64x64, vector: 8, specialize: window, measured: {time_us: 171.17, floor_us: 170.23, spread: 0.006}}  # 154 TFLOP/s
  - id: resnet_14_1x1_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 1, split_k: 7, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 52.68, floor_us: 44.212, spread: 0.003}}  # 499 TFLOP/s
  - id: resnet_7_batch1_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 4.5911, floor_us: 3.0969, spread: 0.006}}  # 50.4 TFLOP/s
  - id: diffusion_unet_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, planes: copied, reuse: 3, row_axis: 2, split_k: 7, stages: 12, tile: 192x64, vector: 8, specialize: window, measured: {time_us: 163.21, floor_us: 30.096, spread: 0.015}}  # 740 TFLOP/s
  - id: deeplab_dilated_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, planes: copied, reuse: 1, row_axis: 2, split_k: 2, stages: 4, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 132.66, floor_us: 18.098, spread: 0.014}}  # 620 TFLOP/s
  - id: resnext_grouped_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 2, split_k: 11, stages: 6, tile: 192x64, vector: 8, specialize: window, measured: {time_us: 59.607, floor_us: 35.519, spread: 0.037}}  # 62.1 TFLOP/s
  - id: mobilenet_depthwise_weight
    op: conv_bwd_weight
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
      - {algorithm: depthwise, block: 128, split_k: 896, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 94.763, floor_us: 77.721, spread: 0.004}}  # 11.0 TFLOP/s
  - id: convnext_depthwise_weight
    op: conv_bwd_weight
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
      - {algorithm: depthwise, block: 128, split_k: 640, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 184.79, floor_us: 52.442, spread: 0.013}}  # 20.4 TFLOP/s
  - id: resnet_28_nchw_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 1, split_k: 14, stages: 6, tile: 128x128, vector: 1, specialize: window, measured: {time_us: 150.65, floor_us: 35.66, spread: 0.003}}  # 393 TFLOP/s
  - id: resnet_28_fp32_weight
    op: conv_bwd_weight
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
      - {algorithm: implicit, block_tile: 128x128x32, split_k: 29, stages: 2, sum_bits: 64, vector: 4, wave_tile: 32x32, specialize: shape, measured: {time_us: 332.94, floor_us: 18.809, spread: 0.002}}  # 44.4 TFLOP/s
      - {algorithm: implicit, assume: whole, block_tile: 64x64x16, split_k: 14, stages: 2, sum_bits: 32, vector: 4, wave_tile: 32x32, specialize: window, measured: {time_us: 555.11, floor_us: 18.809, spread: 0.001}}  # 26.7 TFLOP/s
  - id: whisper_1d_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, planes: copied, reuse: 1, row_axis: 1, split_k: 2, stages: 4, tile: 256x128, vector: 8, specialize: window, measured: {time_us: 131.62, floor_us: 39.4, spread: 0.017}}  # 645 TFLOP/s
  - id: unet3d_weight
    op: conv_bwd_weight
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
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, planes: copied, reuse: 3, row_axis: 2, split_k: 14, stages: 12, tile: 192x64, vector: 8, specialize: window, measured: {time_us: 153.37, floor_us: 45.908, spread: 0.007}}  # 756 TFLOP/s
  - id: unet_up
    op: conv_transpose
    dtype: fp16
    layout: nhwc
    batch: 16
    channels: 256
    size: 64x64
    filters: 128
    window: 2x2
    stride: 2x2
    dilation: 1x1
    groups: 1
    bias: true
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 6, tile: 144x128, vector: 8, weights: in_place, specialize: none, measured: {time_us: 44.825, floor_us: 35.063, spread: 0.025}}  # 383 TFLOP/s
  - id: dcgan_8
    op: conv_transpose
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 256
    size: 8x8
    filters: 128
    window: 4x4
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 6, tile: 128x128, vector: 8, weights: in_place, specialize: none, measured: {time_us: 16.073, floor_us: 6.0852, spread: 0.006}}  # 534 TFLOP/s
  - id: dcgan_rgb
    op: conv_transpose
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 64
    size: 32x32
    filters: 3
    window: 4x4
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    groups: 1
    kernels:
      - {algorithm: overlap, assume: whole, block_tile: 128x16x64, stages: 2, vector: 8, wave_tile: 32x16, specialize: none, measured: {time_us: 28.75, floor_us: 8.1732, spread: 0.005}}  # 28.0 TFLOP/s
  - id: vae_decoder
    op: conv_transpose
    dtype: bf16
    layout: nhwc
    batch: 64
    channels: 128
    size: 16x16
    filters: 64
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    output_pad: 1x1
    groups: 1
    bias: true
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 256x64, vector: 8, weights: in_place, specialize: none, measured: {time_us: 10.646, floor_us: 5.7759, spread: 0.003}}  # 227 TFLOP/s
  - id: hifigan_up
    op: conv_transpose
    dtype: fp16
    layout: ncw
    batch: 16
    channels: 256
    size: 2048
    filters: 128
    window: 16
    stride: 8
    dilation: 1
    pad_left: 4
    pad_right: 4
    groups: 1
    bias: true
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 144x128, vector: 1, weights: copied, specialize: none, measured: {time_us: 215.02, floor_us: 29.807, spread: 0.003}}  # 160 TFLOP/s
  - id: vnet_up
    op: conv_transpose
    dtype: fp16
    layout: ndhwc
    batch: 2
    channels: 128
    size: 32x32x32
    filters: 64
    window: 2x2x2
    stride: 2x2x2
    dilation: 1x1x1
    groups: 1
    bias: true
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 256x64, vector: 8, weights: in_place, specialize: none, measured: {time_us: 42.351, floor_us: 29.564, spread: 0.005}}  # 203 TFLOP/s
