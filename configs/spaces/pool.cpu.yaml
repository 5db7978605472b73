# What is tried on the CPU for a pooling problem that names no kernels. See pool.gpu.yaml.
op: pool
kernels:
  - {algorithm: separable, specialize: [window, shape]}
  - {algorithm: columns, specialize: [window, shape]}
  - {algorithm: lines, specialize: [window, shape]}
  - {algorithm: gather, specialize: [window, shape]}
  - {algorithm: planewise, specialize: [window, shape]}
  - {algorithm: direct, specialize: [window, shape]}
  - {algorithm: lines, block: [1, 16], line: [4096, 16384, 65536], specialize: [window, shape]}
  - {algorithm: direct, block: 256, tile: [1, 1x1, 2x1, 2x2, 1x1x1, 1x2x2], specialize: shape}
