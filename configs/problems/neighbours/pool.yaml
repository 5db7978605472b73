# The problems of ../pool.yaml with three quarters of the batch and 6 more in every spatial size.
# No winners are shipped for them, so they show what an untuned problem gets.
op: pool
problems:
  - {id: ck_example, dtype: fp16, layout: nhwc, batch: 96, channels: 192, size: [77, 77], mode: max, window: 3, stride: 2, pad: 1}
  - {id: ck_example_fp32, dtype: fp32, layout: nhwc, batch: 96, channels: 192, size: [77, 77], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem, dtype: fp16, layout: nhwc, batch: 192, channels: 64, size: [118, 118], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem_index, dtype: fp16, layout: nhwc, batch: 192, channels: 64, size: [118, 118], mode: max, window: 3, stride: 2, index: true, pad: 1}
  - {id: resnet_stem_nchw, dtype: fp16, layout: nchw, batch: 192, channels: 64, size: [118, 118], mode: max, window: 3, stride: 2, pad: 1}
  - {id: resnet_stem_int8, dtype: int8, layout: nhwc, batch: 192, channels: 64, size: [118, 118], mode: max, window: 3, stride: 2, pad: 1}
  - {id: vgg, dtype: bf16, layout: nhwc, batch: 48, channels: 64, size: [230, 230], mode: max, window: 2, stride: 2}
  - {id: inception_avg, dtype: fp16, layout: nhwc, batch: 96, channels: 288, size: [41, 41], mode: avg, window: 3, stride: 1, count_include_pad: false, pad: 1}
  - {id: googlenet_ceil, dtype: fp16, layout: nhwc, batch: 96, channels: 192, size: [62, 62], mode: max, window: 3, stride: 2, ceil_mode: true}
  - {id: yolo_sppf, dtype: fp16, layout: nhwc, batch: 96, channels: 512, size: [26, 26], mode: max, window: 5, stride: 1, pad: 2}
  - {id: yolo_spp13, dtype: fp16, layout: nhwc, batch: 96, channels: 512, size: [25, 25], mode: max, window: 13, stride: 1, pad: 6}
  - {id: resnet_head, dtype: fp16, layout: nhwc, batch: 384, channels: 2048, size: [13, 13], mode: avg, output_size: 1}
  - {id: squeeze_excite, dtype: fp16, layout: nhwc, batch: 24, channels: 96, size: [118, 118], mode: avg, output_size: 1}
  - {id: pspnet, dtype: fp16, layout: nhwc, batch: 6, channels: 2048, size: [71, 71], mode: avg, output_size: 6}
  - {id: densenet_nchw, dtype: fp32, layout: nchw, batch: 96, channels: 128, size: [62, 62], mode: avg, window: 2, stride: 2, count_include_pad: true}
  - {id: rgb_half, dtype: fp16, layout: nhwc, batch: 24, channels: 3, size: [1030, 1030], mode: avg, window: 2, stride: 2, count_include_pad: true}
  - {id: dilated, dtype: fp16, layout: nhwc, batch: 24, channels: 256, size: [71, 71], mode: max, window: 3, stride: 1, dilation: 2, pad: 1}
  - {id: centernet_peaks, dtype: fp32, layout: nchw, batch: 24, channels: 80, size: [134, 134], mode: max, window: 3, stride: 1, pad: 1}
  - {id: c3d, dtype: fp16, layout: ndhwc, batch: 12, channels: 128, size: [22, 62, 62], mode: max, window: 2, stride: 2}
  - {id: i3d, dtype: fp16, layout: ndhwc, batch: 12, channels: 192, size: [22, 34, 34], mode: max, window: 3, stride: 1, pad: 1}
  - {id: unet3d_ncdhw, dtype: fp32, layout: ncdhw, batch: 2, channels: 32, size: [134, 134, 134], mode: max, window: 2, stride: 2}
  - {id: audio_1d, dtype: fp32, layout: ncw, batch: 48, channels: 128, size: [8006], mode: max, window: 4, stride: 4}
