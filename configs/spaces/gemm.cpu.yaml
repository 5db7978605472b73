op: gemm
kernels:
  - {algorithm: dots, specialize: [none, shape]}
  - {algorithm: dots, specialize: shape, block_tile: {n: [32, 64], k: [512, 1024, 2048]}}
  - {algorithm: blocked, specialize: [none, shape], panels: guess}
  - {algorithm: blocked, specialize: shape, panels: [1, 8],
     block_tile: [192x128x256, 144x256x192, 144x128x512, 48x128x512, 48x32x1024, 1x32x4096]}
  - {algorithm: blocked, specialize: shape, register_tile: [4x16, 8x32, 4x24],
     block_tile: [128x128x384, 32x96x512, 32x32x1024]}
