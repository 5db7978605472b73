op: gemm
kernels:
  - {algorithm: implicit}
