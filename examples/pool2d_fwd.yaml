# The default problem of pool2d_fwd.c.
op: pool
problems:
  - {id: ck_example, dtype: fp16, layout: nhwc, batch: 128, channels: 192, size: [71, 71],
     mode: max, window: 3, stride: 2, pad: 1}
