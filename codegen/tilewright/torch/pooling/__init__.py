"""Pooling. Importing this registers its operators and its layers."""

from tilewright.torch.pooling import layers
from tilewright.torch.pooling.operators import pool

__all__ = ["layers", "pool"]
