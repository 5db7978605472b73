# The layers of conv.yaml.
op: conv_bwd_weight
problems:
  - {id: ck_default_weight, dtype: fp32, layout: nhwc, batch: 4, channels: 192, size: [71, 71], filters: 256, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem_7x7_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 3, size: [224, 224], filters: 64, window: 7, stride: 2, pad: 3}
  - {id: resnet_56_3x3_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 64, size: [56, 56], filters: 64, window: 3, stride: 1, pad: 1}
  - {id: resnet_28_3x3_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 128, size: [28, 28], filters: 128, window: 3, stride: 1, pad: 1}
  - {id: resnet_14_3x3_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 256, size: [14, 14], filters: 256, window: 3, stride: 1, pad: 1}
  - {id: resnet_7_3x3_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 512, size: [7, 7], filters: 512, window: 3, stride: 1, pad: 1}
  - {id: resnet_56_1x1_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 64, size: [56, 56], filters: 256, window: 1, stride: 1}
  - {id: resnet_14_1x1_weight, dtype: fp32, layout: nhwc, batch: 8, channels: 1024, size: [14, 14], filters: 256, window: 1, stride: 1}
  - {id: resnet_7_batch1_weight, dtype: fp32, layout: nhwc, batch: 1, channels: 512, size: [7, 7], filters: 512, window: 3, stride: 1, pad: 1}
  - {id: diffusion_unet_weight, dtype: fp32, layout: nhwc, batch: 1, channels: 320, size: [64, 64], filters: 320, window: 3, stride: 1, pad: 1}
  - {id: deeplab_dilated_weight, dtype: fp32, layout: nhwc, batch: 1, channels: 2048, size: [33, 33], filters: 256, window: 3, stride: 1, dilation: 6, pad: 6}
  - {id: resnext_grouped_weight, dtype: fp32, layout: nhwc, batch: 4, channels: 256, size: [28, 28], filters: 256, window: 3, stride: 1, groups: 32, pad: 1}
  - {id: mobilenet_depthwise_weight, dtype: fp32, layout: nhwc, batch: 4, channels: 144, size: [56, 56], filters: 144, window: 3, stride: 1, groups: 144, pad: 1}
  - {id: convnext_depthwise_weight, dtype: fp32, layout: nhwc, batch: 4, channels: 96, size: [56, 56], filters: 96, window: 7, stride: 1, groups: 96, pad: 3}
  - {id: resnet_28_nchw_weight, dtype: fp32, layout: nchw, batch: 8, channels: 128, size: [28, 28], filters: 128, window: 3, stride: 1, pad: 1}
  - {id: resnet_28_fp32_weight, dtype: fp32, layout: nhwc, batch: 2, channels: 128, size: [28, 28], filters: 128, window: 3, stride: 1, pad: 1}
  - {id: whisper_1d_weight, dtype: fp32, layout: nwc, batch: 1, channels: 768, size: [3000], filters: 768, window: 3, stride: 2, pad: 1}
  - {id: unet3d_weight, dtype: fp32, layout: ndhwc, batch: 1, channels: 64, size: [64, 64, 64], filters: 64, window: 3, stride: 1, pad: 1}
