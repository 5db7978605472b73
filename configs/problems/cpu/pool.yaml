# The problems of ../pool.yaml for the CPU: in fp32, with an eighth of the batch.
op: pool
problems:
  - {id: ck_example, dtype: fp32, layout: nhwc, batch: 16, channels: 192, size: [71, 71], mode: max, window: 3, stride: 2, pad: 1}
  - {id: ck_example_fp32, dtype: fp32, layout: nhwc, batch: 16, channels: 192, size: [71, 71], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem, dtype: fp32, layout: nhwc, batch: 32, channels: 64, size: [112, 112], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem_index, dtype: fp32, layout: nhwc, batch: 32, channels: 64, size: [112, 112], mode: max, window: 3, stride: 2, index: true, pad: 1}
  - {id: resnet_stem_nchw, dtype: fp32, layout: nchw, batch: 32, channels: 64, size: [112, 112], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem_int8, dtype: fp32, layout: nhwc, batch: 32, channels: 64, size: [112, 112], mode: max, window: 3, stride: 2, pad: 1}
  - {id: vgg, dtype: fp32, layout: nhwc, batch: 8, channels: 64, size: [224, 224], mode: max, window: 2, stride: 2}
  - {id: inception_avg, dtype: fp32, layout: nhwc, batch: 16, channels: 288, size: [35, 35], mode: avg, window: 3, stride: 1, count_include_pad: false, pad: 1}
  - {id: googlenet_ceil, dtype: fp32, layout: nhwc, batch: 16, channels: 192, size: [56, 56], mode: max, window: 3, stride: 2, ceil_mode: true}
  - {id: yolo_sppf, dtype: fp32, layout: nhwc, batch: 16, channels: 512, size: [20, 20], mode: max, window: 5, stride: 1, pad: 2}
  - {id: yolo_spp13, dtype: fp32, layout: nhwc, batch: 16, channels: 512, size: [19, 19], mode: max, window: 13, stride: 1, pad: 6}
  - {id: resnet_head, dtype: fp32, layout: nhwc, batch: 64, channels: 2048, size: [7, 7], mode: avg, output_size: 1}
  - {id: squeeze_excite, dtype: fp32, layout: nhwc, batch: 4, channels: 96, size: [112, 112], mode: avg, output_size: 1}
  - {id: pspnet, dtype: fp32, layout: nhwc, batch: 1, channels: 2048, size: [65, 65], mode: avg, output_size: 6}
  - {id: densenet_nchw, dtype: fp32, layout: nchw, batch: 16, channels: 128, size: [56, 56], mode: avg, window: 2, stride: 2, count_include_pad: true}
  - {id: rgb_half, dtype: fp32, layout: nhwc, batch: 4, channels: 3, size: [1024, 1024], mode: avg, window: 2, stride: 2, count_include_pad: true}
  - {id: dilated, dtype: fp32, layout: nhwc, batch: 4, channels: 256, size: [65, 65], mode: max, window: 3, stride: 1, dilation: 2, pad: 1}
  - {id: centernet_peaks, dtype: fp32, layout: nchw, batch: 4, channels: 80, size: [128, 128], mode: max, window: 3, stride: 1, pad: 1}
  - {id: c3d, dtype: fp32, layout: ndhwc, batch: 2, channels: 128, size: [16, 56, 56], mode: max, window: 2, stride: 2}
  - {id: i3d, dtype: fp32, layout: ndhwc, batch: 2, channels: 192, size: [16, 28, 28], mode: max, window: 3, stride: 1, pad: 1}
  - {id: unet3d_ncdhw, dtype: fp32, layout: ncdhw, batch: 1, channels: 32, size: [128, 128, 128], mode: max, window: 2, stride: 2}
  - {id: audio_1d, dtype: fp32, layout: ncw, batch: 8, channels: 128, size: [8000], mode: max, window: 4, stride: 4}
