op: gemm
problems:
  - {id: vit_scores, dtype: bf16, layout: rc, batch: 768, m: 197, n: 197, k: 64}
  - {id: experts, dtype: bf16, layout: rc, batch: 8, m: 512, n: 14336, k: 4096}
  - {id: llm_scores, dtype: bf16, layout: rc, batch: 96, m: 1024, n: 1024, k: 128}
  - {id: swin_scores, dtype: bf16, layout: rc, batch: 4096, m: 49, n: 49, k: 32}
