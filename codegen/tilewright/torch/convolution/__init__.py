"""Convolution and GEMM. Importing this registers their operators and their layers."""

from tilewright.torch.convolution import layers
from tilewright.torch.convolution.operators import conv, gemm

__all__ = ["conv", "gemm", "layers"]
