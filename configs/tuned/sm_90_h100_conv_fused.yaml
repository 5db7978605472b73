# Winners, as written by `tilewright report --yaml`.
format: 1
target: cuda:sm_90
device: 'NVIDIA H100 80GB HBM3 (sm_90, 132 compute units)'
compiler: 'Cuda compilation tools, release 13.0, V13.0.88; Build cuda_13.0.r13.0/compiler.36424714_0'
problems:
  - id: ck_default_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, specialize: window, measured: {time_us: 226.92, floor_us: 139.21, spread: 0.01}}  # 647 TFLOP/s
  - id: resnet_stem_7x7_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: patch, filters: 64, pixels: 32, repeat: 16, stages: 1, tile: 8x16, vector: 8, waves: 4, specialize: window, measured: {time_us: 420.58, floor_us: 297.93, spread: 0.003}}  # 144 TFLOP/s
  - id: resnet_56_3x3_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 113.96, floor_us: 102.99, spread: 0.004}}  # 519 TFLOP/s
  - id: resnet_28_3x3_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 7, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 95.259, floor_us: 52.586, spread: 0.041}}  # 621 TFLOP/s
  - id: resnet_14_3x3_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 82.716, floor_us: 27.572, spread: 0.008}}  # 716 TFLOP/s
  - id: resnet_7_3x3_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 77.246, floor_us: 15.932, spread: 0.008}}  # 766 TFLOP/s
  - id: resnet_56_1x1_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 326.48, floor_us: 306.82, spread: 0.017}}  # 80.6 TFLOP/s
  - id: resnet_14_1x1_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 6, tile: 128x128, vector: 8, specialize: window, measured: {time_us: 57.428, floor_us: 52.643, spread: 0.004}}  # 458 TFLOP/s
  - id: resnet_7_batch1_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 8, stages: 8, tile: 64x32, vector: 8, specialize: window, measured: {time_us: 5.9641, floor_us: 3.1067, spread: 0.007}}  # 38.8 TFLOP/s
  - id: diffusion_unet_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 154.73, floor_us: 43.753, spread: 0.02}}  # 781 TFLOP/s
  - id: deeplab_dilated_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 4, tile: 144x128, vector: 8, specialize: window, measured: {time_us: 118.64, floor_us: 19.515, spread: 0.028}}  # 693 TFLOP/s
  - id: resnext_grouped_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: patch, filters: 64, pixels: 112, repeat: 7, stages: 2, tile: 4x28, vector: 8, waves: 8, specialize: shape, measured: {time_us: 63.268, floor_us: 52.515, spread: 0.005}}  # 58.5 TFLOP/s
      - {algorithm: patch, filters: 64, pixels: 64, repeat: 4, stages: 1, tile: 8x8, vector: 8, waves: 8, specialize: window, measured: {time_us: 76.107, floor_us: 52.515, spread: 0.002}}  # 48.6 TFLOP/s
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
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 4, specialize: shape, measured: {time_us: 117.83, floor_us: 116.06, spread: 0.003}}  # 8.83 TFLOP/s
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 175.29, floor_us: 116.06, spread: 0.002}}  # 5.94 TFLOP/s
  - id: convnext_depthwise_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: depthwise, block: 128, repeat: 7, tile: 4x7, vector: 2, specialize: shape, measured: {time_us: 149.86, floor_us: 77.982, spread: 0.009}}  # 25.2 TFLOP/s
      - {algorithm: depthwise, block: 128, repeat: 1, tile: 7x4, vector: 2, specialize: window, measured: {time_us: 197.86, floor_us: 77.982, spread: 0.008}}  # 19.1 TFLOP/s
  - id: resnet_28_nchw_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 4, tile: 192x128, vector: 8, specialize: window, measured: {time_us: 146.66, floor_us: 52.589, spread: 0.003}}  # 404 TFLOP/s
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
      - {algorithm: implicit, block_tile: 64x64x32, split_k: 1, stages: 2, sum_bits: 64, vector: 4, wave_tile: 32x32, specialize: shape, measured: {time_us: 258.63, floor_us: 27.34, spread: 0.008}}  # 57.2 TFLOP/s
      - {algorithm: implicit, assume: whole, block_tile: 128x128x16, split_k: 1, stages: 3, sum_bits: 32, vector: 4, wave_tile: 64x32, specialize: window, measured: {time_us: 373.92, floor_us: 27.34, spread: 0.004}}  # 39.6 TFLOP/s
  - id: whisper_1d_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 2, split_k: 1, stages: 5, tile: 160x128, vector: 8, specialize: window, measured: {time_us: 122.89, floor_us: 51.381, spread: 0.007}}  # 691 TFLOP/s
  - id: unet3d_fused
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
    epilogue: bias,add,relu
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 3, row_axis: 2, split_k: 1, stages: 9, tile: 256x64, vector: 8, specialize: window, measured: {time_us: 161.36, floor_us: 67.974, spread: 0.005}}  # 719 TFLOP/s
  - id: fp8_square
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 4096
    n: 4096
    k: 4096
    epilogue: alpha
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 1, stages: 4, tile: 128x256, vector: 8, specialize: none, measured: {time_us: 96.568, floor_us: 23.822, spread: 0.049}}  # 1423 TFLOP/s
  - id: fp8_decode
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 16
    n: 14336
    k: 4096
    epilogue: alpha
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 1, stages: 10, tile: 16x64, vector: 8, specialize: none, measured: {time_us: 22.897, floor_us: 21.194, spread: 0.012}}  # 82.1 TFLOP/s
  - id: fp8_prefill
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 2048
    n: 6144
    k: 4096
    epilogue: alpha
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 5, tile: 128x192, vector: 8, specialize: none, measured: {time_us: 72.689, floor_us: 21.16, spread: 0.02}}  # 1418 TFLOP/s
  - id: fp8_down
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 128
    n: 7168
    k: 16384
    epilogue: alpha
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 8, tile: 128x64, vector: 8, specialize: none, measured: {time_us: 45.82, floor_us: 41.665, spread: 0.008}}  # 656 TFLOP/s
  - id: fp8_square_rows
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 4096
    n: 4096
    k: 4096
    epilogue: row_scale,scale
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 4, tile: 256x128, vector: 8, specialize: none, measured: {time_us: 102.92, floor_us: 23.861, spread: 0.018}}  # 1335 TFLOP/s
  - id: fp8_decode_rows
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 16
    n: 14336
    k: 4096
    epilogue: row_scale,scale
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 2, split_k: 1, stages: 10, tile: 16x64, vector: 8, specialize: none, measured: {time_us: 23.285, floor_us: 21.233, spread: 0.011}}  # 80.7 TFLOP/s
  - id: fp8_prefill_rows
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 2048
    n: 6144
    k: 4096
    epilogue: row_scale,scale
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 5, tile: 128x192, vector: 8, specialize: none, measured: {time_us: 75.471, floor_us: 21.164, spread: 0.014}}  # 1366 TFLOP/s
  - id: fp8_down_rows
    op: gemm
    dtype: fp8_e4m3
    layout: rc
    m: 128
    n: 7168
    k: 16384
    epilogue: row_scale,scale
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 8, tile: 128x64, vector: 8, specialize: none, measured: {time_us: 46.119, floor_us: 41.659, spread: 0.005}}  # 652 TFLOP/s
  - id: vit_scores
    op: gemm
    dtype: bf16
    layout: rc
    batch: 768
    m: 197
    n: 197
    k: 64
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 4, tile: 256x128, vector: 1, specialize: none, measured: {time_us: 61.748, floor_us: 34.175, spread: 0.011}}  # 61.8 TFLOP/s
  - id: experts
    op: gemm
    dtype: bf16
    layout: rc
    batch: 8
    m: 512
    n: 14336
    k: 4096
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 2, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 5, tile: 128x160, vector: 8, specialize: none, measured: {time_us: 652.77, floor_us: 360.27, spread: 0.036}}  # 737 TFLOP/s
  - id: llm_scores
    op: gemm
    dtype: bf16
    layout: rc
    batch: 96
    m: 1024
    n: 1024
    k: 128
    kernels:
      - {algorithm: hopper, blocks: 1, consumers: 2, multicast: 1, open_tiles: 2, reuse: 1, row_axis: 1, split_k: 1, stages: 4, tile: 128x128, vector: 8, specialize: none, measured: {time_us: 93.963, floor_us: 84.637, spread: 0.006}}  # 274 TFLOP/s
  - id: swin_scores
    op: gemm
    dtype: bf16
    layout: rc
    batch: 4096
    m: 49
    n: 49
    k: 32
    kernels:
      - {algorithm: hopper, blocks: 2, consumers: 1, multicast: 1, open_tiles: 1, reuse: 1, row_axis: 1, split_k: 1, stages: 2, tile: 64x64, vector: 1, specialize: none, measured: {time_us: 20.04, floor_us: 16.653, spread: 0.004}}  # 31.4 TFLOP/s
