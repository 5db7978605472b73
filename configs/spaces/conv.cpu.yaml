op: conv
kernels:
  - {algorithm: planewise, specialize: [window, shape]}
  - {algorithm: planewise, registers: [8, 12], tile: {h: [16, 64]}, specialize: shape}
  - {algorithm: channelwise, specialize: window}
  - {algorithm: channelwise, pixels: [8, 7, 12], rows: [28, 7], specialize: shape}
  - {algorithm: winograd, specialize: [window, shape]}
  - {algorithm: winograd, specialize: shape, block_tile: {m: [48, 84], n: [64, 128], k: 64}}
  - {algorithm: planes, specialize: [window, shape]}
  - {algorithm: planes, specialize: shape, block_tile: {m: [96, 192, 384], k: [128, 256]}}
  - {algorithm: lines, specialize: [window, shape]}
  - {algorithm: lines, specialize: shape, rows: [4, 16], register_tile: [6x16, 3x32]}
  - {algorithm: blocked, specialize: [window, shape], panels: guess}
  - {algorithm: blocked, specialize: shape, panels: [1, 4, 8],
     block_tile: [192x128x256, 144x256x192, 288x64x192, 96x64x256, 48x64x256]}
