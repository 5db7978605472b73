# A first run: `tilewright tune configs/quickstart.yaml`. Edit a number and run it again; only
# what is new gets compiled and measured.
op: pool

kernels:
  - algorithm: direct
    block: [128, 256]     # threads in a block; on the CPU, work items in a task
    tile: [1x1, 2x2]      # outputs for each thread
    vector: [4, 8]        # channels in each load

problems:
  - {id: resnet_stem, dtype: fp16, layout: nhwc, batch: 16, channels: 64, size: [112, 112],
     mode: max, window: 3, stride: 2, pad: 1}
  - {id: densenet, dtype: fp32, layout: nhwc, batch: 16, channels: 128, size: [56, 56],
     mode: avg, window: 2}
