# What is tried on the CPU for a reduction that names no kernels. See pool.gpu.yaml.
op: reduce
kernels:
  - {algorithm: packed, block: 1024, vector: [16, 8, 4]}
  - {algorithm: stream, specialize: window, block: 1, grid: [1, 128], unroll: [4, 8, 2]}
  - {algorithm: direct, specialize: window, block: 1, grid: [1, 16, 64], unroll: [4, 8],
     tile: [512, 128, 1024, 32, 16]}
