# The problems of ../pool_bwd.yaml for the CPU: in fp32, with an eighth of the batch.
op: pool_bwd
problems:
  - {id: resnet_stem_bwd, dtype: fp32, layout: nhwc, batch: 32, channels: 64, size: [112, 112], mode: max, window: 3, stride: 2, pad: 1}
  - {id: vgg_nchw_bwd, dtype: fp32, layout: nchw, batch: 4, channels: 64, size: [224, 224], mode: max, window: 2, stride: 2}
  - {id: inception_avg_bwd, dtype: fp32, layout: nhwc, batch: 16, channels: 288, size: [35, 35], mode: avg, window: 3, stride: 1, count_include_pad: false, pad: 1}
  - {id: c3d_bwd, dtype: fp32, layout: ndhwc, batch: 2, channels: 128, size: [16, 56, 56], mode: max, window: 2, stride: 2}
