op: conv
kernels:
  - {algorithm: generic}
