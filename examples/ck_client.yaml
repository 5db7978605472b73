# For `ck_client conv_fwd 1 1 1 1 1 1 0 1 128 256 192 3 3 71 71 2 2 1 1 1 1 1 1`.
op: conv
problems:
  - {id: ck_default, dtype: fp16, layout: nhwc, batch: 128, channels: 192, size: [71, 71],
     filters: 256, window: 3, stride: 2, pad: 1}
