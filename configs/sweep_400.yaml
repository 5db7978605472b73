# 400 candidates for Composable Kernel's example: the measure of how fast tuning is.
op: pool

kernels:
  - algorithm: direct
    block: [64, 128, 192, 256, 512]
    tile: [1x1, 1x2, 2x1, 2x2, 1x3, 3x1, 1x4, 4x1, 2x4, 4x2]
    vector: [1, 2, 4, 8]
    specialize: [window, shape]

problems:
  - {id: ck_example, dtype: fp16, layout: nhwc, batch: 128, channels: 192, size: [71, 71],
     mode: max, window: 3, stride: 2, pad: 1}
