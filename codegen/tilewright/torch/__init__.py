"""Tilewright inside PyTorch: custom operators with autograd, `optimize`, and a compiler's backend.

Each family of operators is one module, which registers its operators and its layers on import.
"""

from tilewright.torch.backend.explaining import explain
from tilewright.torch.convolution import conv, conv_transpose, gemm
from tilewright.torch.optimizer import optimize, restore
from tilewright.torch.pooling import pool

__all__ = ["conv", "conv_transpose", "explain", "gemm", "optimize", "pool", "restore"]
