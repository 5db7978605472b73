# The problems of ../pool_bwd.yaml with three quarters of the batch and 6 more in every spatial size.
# No winners are shipped for them, so they show what an untuned problem gets.
op: pool_bwd
problems:
  - {id: resnet_stem_bwd, dtype: fp16, layout: nhwc, batch: 192, channels: 64, size: [118, 118], mode: max, window: 3, stride: 2, pad: 1}
  - {id: vgg_nchw_bwd, dtype: fp32, layout: nchw, batch: 24, channels: 64, size: [230, 230], mode: max, window: 2, stride: 2}
  - {id: inception_avg_bwd, dtype: fp16, layout: nhwc, batch: 96, channels: 288, size: [41, 41], mode: avg, window: 3, stride: 1, count_include_pad: false, pad: 1}
  - {id: c3d_bwd, dtype: bf16, layout: ndhwc, batch: 12, channels: 128, size: [22, 62, 62], mode: max, window: 2, stride: 2}
