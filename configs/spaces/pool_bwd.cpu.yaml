# What is tried on the CPU for a backward problem that names no kernels. See pool.gpu.yaml.
op: pool_bwd
kernels:
  - {algorithm: scatter, specialize: [window, shape]}
  - {algorithm: gather, specialize: [window, shape]}
  - {algorithm: gather, registers: [4, 8], specialize: shape}
  - {algorithm: shares, specialize: [window, shape]}
  - {algorithm: shares, block: [1, 16], line: [1024, 16384], specialize: shape}
  - {algorithm: lines, specialize: [window, shape]}
  - {algorithm: lines, block: [1, 16], line: [1024, 4096, 16384], specialize: shape}
  - {algorithm: direct, specialize: [window, shape]}
  - {algorithm: direct, block: 256, tile: [1, 2, 1x1, 1x2, 1x4, 2x2, 1x1x1, 1x1x2], specialize: shape}
