op: gemm
kernels:
  - {algorithm: generic}
