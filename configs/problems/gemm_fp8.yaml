# With one scale for the product, and with one for each row and column.
op: gemm
problems:
  - {id: fp8_square, dtype: fp8_e4m3, layout: rc, m: 4096, n: 4096, k: 4096, epilogue: [alpha]}
  - {id: fp8_decode, dtype: fp8_e4m3, layout: rc, m: 16, n: 14336, k: 4096, epilogue: [alpha]}
  - {id: fp8_prefill, dtype: fp8_e4m3, layout: rc, m: 2048, n: 6144, k: 4096, epilogue: [alpha]}
  - {id: fp8_down, dtype: fp8_e4m3, layout: rc, m: 128, n: 7168, k: 16384, epilogue: [alpha]}
  - {id: fp8_square_rows, dtype: fp8_e4m3, layout: rc, m: 4096, n: 4096, k: 4096, epilogue: [row_scale, scale]}
  - {id: fp8_decode_rows, dtype: fp8_e4m3, layout: rc, m: 16, n: 14336, k: 4096, epilogue: [row_scale, scale]}
  - {id: fp8_prefill_rows, dtype: fp8_e4m3, layout: rc, m: 2048, n: 6144, k: 4096, epilogue: [row_scale, scale]}
  - {id: fp8_down_rows, dtype: fp8_e4m3, layout: rc, m: 128, n: 7168, k: 16384, epilogue: [row_scale, scale]}
