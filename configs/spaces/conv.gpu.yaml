op: conv
kernels:
  - {algorithm: implicit}
