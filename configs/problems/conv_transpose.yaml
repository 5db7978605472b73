op: conv_transpose
problems:
  - {id: unet_up, dtype: fp16, layout: nhwc, batch: 16, channels: 256, size: [64, 64], filters: 128, window: 2, stride: 2, bias: true}
  - {id: dcgan_8, dtype: fp16, layout: nhwc, batch: 128, channels: 256, size: [8, 8], filters: 128, window: 4, stride: 2, pad: 1}
  - {id: dcgan_rgb, dtype: fp16, layout: nhwc, batch: 128, channels: 64, size: [32, 32], filters: 3, window: 4, stride: 2, pad: 1}
  - {id: vae_decoder, dtype: bf16, layout: nhwc, batch: 64, channels: 128, size: [16, 16], filters: 64, window: 3, stride: 2, pad: 1, output_pad: 1, bias: true}
  - {id: hifigan_up, dtype: fp16, layout: ncw, batch: 16, channels: 256, size: [2048], filters: 128, window: 16, stride: 8, pad: 4, bias: true}
  - {id: vnet_up, dtype: fp16, layout: ndhwc, batch: 2, channels: 128, size: [32, 32, 32], filters: 64, window: 2, stride: 2, bias: true}
