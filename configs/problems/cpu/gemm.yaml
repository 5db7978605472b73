# The problems of ../gemm.yaml for a CPU: in fp32, with a thirty-second of the rows.
op: gemm
problems:
  - {id: square, dtype: fp32, layout: rc, m: 128, n: 4096, k: 4096}
  - {id: llm_decode, dtype: fp32, layout: rc, m: 1, n: 4096, k: 14336}
  - {id: deep_k, dtype: fp32, layout: rc, m: 8, n: 256, k: 65536}
  - {id: ragged, dtype: fp32, layout: rc, m: 31, n: 1000, k: 8200}
