# Weights with channels first that outgrow the output.
op: conv
problems:
  - {id: wide_nchw, dtype: fp16, layout: nchw, batch: 32, channels: 512, size: [7, 7],
     filters: 512, window: 3, pad: 1}
  - {id: wide_nchw_batch1, dtype: fp16, layout: nchw, batch: 1, channels: 512, size: [7, 7],
     filters: 512, window: 3, pad: 1}
  - {id: wide_mixed, dtype: fp16, layout: nhwc, weight_layout: nchw, batch: 16, channels: 512,
     size: [7, 7], filters: 512, window: 3, pad: 1}
