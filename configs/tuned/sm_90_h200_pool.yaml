# Winners, as written by `tilewright report --yaml`.
format: 1
target: cuda:sm_90
device: 'NVIDIA H200 (sm_90, 132 compute units)'
problems:
  - id: ck_example
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 192
    size: 71x71
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: direct, block: 256, tile: 4x1, vector: 8, specialize: shape, measured: {time_us: 74.581, floor_us: 74.75}}
      - {algorithm: direct, block: 128, tile: 4x1, vector: 8, specialize: window, measured: {time_us: 74.981, floor_us: 74.75}}
  - id: ck_example_fp32
    op: pool
    dtype: fp32
    layout: nhwc
    batch: 128
    channels: 192
    size: 71x71
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: direct, block: 256, tile: 2x1, vector: 4, specialize: window, measured: {time_us: 146.84, floor_us: 147.53}}
  - id: resnet_stem
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 64
    size: 112x112
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: direct, block: 128, tile: 4x1, vector: 8, specialize: window, measured: {time_us: 120.13, floor_us: 121.36}}
  - id: resnet_stem_index
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 64
    size: 112x112
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    index: plane
    index_dtype: int32
    kernels:
      - {algorithm: direct, block: 128, tile: 1x1, vector: 8, specialize: window, measured: {time_us: 195.75, floor_us: 169.64}}
  - id: resnet_stem_nchw
    op: pool
    dtype: fp16
    layout: nchw
    batch: 256
    channels: 64
    size: 112x112
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: row, block: 256, tile: 1x4, vector: 8, specialize: window, measured: {time_us: 118.22, floor_us: 121.67}}
  - id: resnet_stem_int8
    op: pool
    dtype: int8
    layout: nhwc
    batch: 256
    channels: 64
    size: 112x112
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: direct, block: 256, tile: 4x1, vector: 16, specialize: window, measured: {time_us: 64.062, floor_us: 61.618}}
  - id: vgg
    op: pool
    dtype: bf16
    layout: nhwc
    batch: 64
    channels: 64
    size: 224x224
    mode: max
    window: 2x2
    stride: 2x2
    dilation: 1x1
    kernels:
      - {algorithm: direct, block: 128, tile: 1x1, vector: 8, specialize: shape, measured: {time_us: 118.0, floor_us: 120.96}}
      - {algorithm: direct, block: 512, tile: 2x1, vector: 8, specialize: window, measured: {time_us: 118.12, floor_us: 120.96}}
  - id: inception_avg
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 288
    size: 35x35
    mode: avg
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    count_include_pad: false
    kernels:
      - {algorithm: direct, block: 128, tile: 2x2, vector: 8, specialize: shape, measured: {time_us: 51.178, floor_us: 43.633}}
      - {algorithm: direct, block: 256, tile: 4x1, vector: 8, specialize: window, measured: {time_us: 52.291, floor_us: 43.633}}
  - id: googlenet_ceil
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 192
    size: 56x56
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    ceil_mode: true
    kernels:
      - {algorithm: direct, block: 128, tile: 2x1, vector: 8, specialize: window, measured: {time_us: 47.539, floor_us: 46.797}}
  - id: yolo_sppf
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 512
    size: 20x20
    mode: max
    window: 5x5
    stride: 1x1
    dilation: 1x1
    pad_left: 2x2
    pad_right: 2x2
    kernels:
      - {algorithm: sliding, block: 192, slice: 8, tile: 20x20, vector: 8, specialize: window, measured: {time_us: 29.087, floor_us: 26.022}}
  - id: yolo_spp13
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 512
    size: 19x19
    mode: max
    window: 13x13
    stride: 1x1
    dilation: 1x1
    pad_left: 6x6
    pad_right: 6x6
    kernels:
      - {algorithm: sliding, block: 128, slice: 4, tile: 19x19, vector: 8, specialize: shape, measured: {time_us: 25.914, floor_us: 23.875}}
      - {algorithm: sliding, block: 96, slice: 4, tile: 19x19, vector: 8, specialize: window, measured: {time_us: 26.916, floor_us: 23.875}}
  - id: resnet_head
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 512
    channels: 2048
    size: 7x7
    mode: avg
    output_size: 1x1
    kernels:
      - {algorithm: shared, block: 256, share: 2, vector: 8, specialize: shape, measured: {time_us: 26.876, floor_us: 26.025}}
      - {algorithm: shared, block: 256, share: 1, vector: 8, specialize: window, measured: {time_us: 27.662, floor_us: 26.025}}
  - id: squeeze_excite
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 32
    channels: 96
    size: 112x112
    mode: avg
    output_size: 1x1
    kernels:
      - {algorithm: global_columns, block: 256, grid: 512, unroll: 4, vector: 8, width: 32, specialize: window, measured: {time_us: 22.268, floor_us: 19.629}}
  - id: pspnet
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 8
    channels: 2048
    size: 65x65
    mode: avg
    output_size: 6x6
    kernels:
      - {algorithm: shared, block: 256, share: 8, vector: 8, specialize: shape, measured: {time_us: 36.364, floor_us: 34.25}}
      - {algorithm: shared, block: 256, share: 8, vector: 8, specialize: window, measured: {time_us: 36.507, floor_us: 34.25}}
  - id: densenet_nchw
    op: pool
    dtype: fp32
    layout: nchw
    batch: 128
    channels: 128
    size: 56x56
    mode: avg
    window: 2x2
    stride: 2x2
    dilation: 1x1
    kernels:
      - {algorithm: row, block: 256, tile: 1x2, vector: 4, specialize: window, measured: {time_us: 60.174, floor_us: 61.614}}
  - id: rgb_half
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 32
    channels: 3
    size: 1024x1024
    mode: avg
    window: 2x2
    stride: 2x2
    dilation: 1x1
    kernels:
      - {algorithm: direct, block: 256, tile: 4x1, vector: 1, specialize: shape, measured: {time_us: 67.534, floor_us: 60.524}}
      - {algorithm: direct, block: 128, tile: 4x1, vector: 1, specialize: window, measured: {time_us: 67.582, floor_us: 60.524}}
  - id: dilated
    op: pool
    dtype: fp16
    layout: nhwc
    batch: 32
    channels: 256
    size: 65x65
    mode: max
    window: 3x3
    stride: 1x1
    dilation: 2x2
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: direct, block: 256, tile: 4x2, vector: 8, specialize: shape, measured: {time_us: 35.403, floor_us: 33.059}}
      - {algorithm: direct, block: 256, tile: 4x2, vector: 8, specialize: window, measured: {time_us: 36.209, floor_us: 33.059}}
  - id: centernet_peaks
    op: pool
    dtype: fp32
    layout: nchw
    batch: 32
    channels: 80
    size: 128x128
    mode: max
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    kernels:
      - {algorithm: row, block: 128, tile: 2x4, vector: 4, specialize: window, measured: {time_us: 81.067, floor_us: 80.215}}
  - id: c3d
    op: pool
    dtype: fp16
    layout: ndhwc
    batch: 16
    channels: 128
    size: 16x56x56
    mode: max
    window: 2x2x2
    stride: 2x2x2
    dilation: 1x1x1
    kernels:
      - {algorithm: direct, block: 128, tile: 1x1x1, vector: 8, specialize: window, measured: {time_us: 54.171, floor_us: 55.42}}
  - id: i3d
    op: pool
    dtype: fp16
    layout: ndhwc
    batch: 16
    channels: 192
    size: 16x28x28
    mode: max
    window: 3x3x3
    stride: 1x1x1
    dilation: 1x1x1
    pad_left: 1x1x1
    pad_right: 1x1x1
    kernels:
      - {algorithm: sliding, block: 128, slice: 8, tile: 4x4x7, vector: 8, specialize: shape, measured: {time_us: 44.945, floor_us: 37.772}}
      - {algorithm: sliding, block: 128, slice: 8, tile: 4x7x7, vector: 8, specialize: window, measured: {time_us: 45.428, floor_us: 37.772}}
  - id: unet3d_ncdhw
    op: pool
    dtype: fp32
    layout: ncdhw
    batch: 2
    channels: 32
    size: 128x128x128
    mode: max
    window: 2x2x2
    stride: 2x2x2
    dilation: 1x1x1
    kernels:
      - {algorithm: direct, block: 128, tile: 1x2x1, vector: 1, specialize: shape, measured: {time_us: 137.88, floor_us: 142.6}}
      - {algorithm: row, block: 256, tile: 1x1x2, vector: 4, specialize: window, measured: {time_us: 138.22, floor_us: 142.6}}
  - id: audio_1d
    op: pool
    dtype: fp32
    layout: ncw
    batch: 64
    channels: 128
    size: 8000
    mode: max
    window: 4
    stride: 4
    dilation: 1
    kernels:
      - {algorithm: row, block: 128, tile: '2', vector: 4, specialize: window, measured: {time_us: 75.998, floor_us: 78.377}}
  - id: resnet_stem_bwd
    op: pool_bwd
    dtype: fp16
    layout: nhwc
    batch: 256
    channels: 64
    size: 112x112
    mode: max
    window: 3x3
    stride: 2x2
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    index: plane
    index_dtype: int32
    kernels:
      - {algorithm: direct, block: 256, tile: 2x1, vector: 4, specialize: shape, measured: {time_us: 175.14, floor_us: 170.04}}
      - {algorithm: direct, block: 128, tile: 2x1, vector: 4, specialize: window, measured: {time_us: 176.21, floor_us: 170.04}}
  - id: vgg_nchw_bwd
    op: pool_bwd
    dtype: fp32
    layout: nchw
    batch: 32
    channels: 64
    size: 224x224
    mode: max
    window: 2x2
    stride: 2x2
    dilation: 1x1
    index: plane
    index_dtype: int32
    kernels:
      - {algorithm: direct, block: 256, tile: 2x1, vector: 1, specialize: shape, measured: {time_us: 153.38, floor_us: 145.91}}
      - {algorithm: direct, block: 256, tile: 2x1, vector: 1, specialize: window, measured: {time_us: 161.24, floor_us: 145.91}}
  - id: inception_avg_bwd
    op: pool_bwd
    dtype: fp16
    layout: nhwc
    batch: 128
    channels: 288
    size: 35x35
    mode: avg
    window: 3x3
    stride: 1x1
    dilation: 1x1
    pad_left: 1x1
    pad_right: 1x1
    count_include_pad: false
    kernels:
      - {algorithm: direct, block: 128, tile: 4x1, vector: 8, specialize: shape, measured: {time_us: 53.934, floor_us: 43.871}}
      - {algorithm: direct, block: 256, tile: 4x1, vector: 8, specialize: window, measured: {time_us: 55.554, floor_us: 43.871}}
  - id: c3d_bwd
    op: pool_bwd
    dtype: bf16
    layout: ndhwc
    batch: 16
    channels: 128
    size: 16x56x56
    mode: max
    window: 2x2x2
    stride: 2x2x2
    dilation: 1x1x1
    index: plane
    index_dtype: int32
    kernels:
      - {algorithm: direct, block: 128, tile: 1x1x1, vector: 4, specialize: window, measured: {time_us: 70.807, floor_us: 67.776}}
