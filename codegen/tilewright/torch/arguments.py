"""Layouts and per-axis arguments, as every family of operators reads them."""

from collections.abc import Sequence
from typing import Any

import torch

from tilewright.arrays import pool as arrays
from tilewright.arrays.libraries import View
from tilewright.errors import InputError
from tilewright.torch.layers import TorchTensor

PerAxis = int | Sequence[int]


def layout_of(x: TorchTensor) -> str:
    anywhere: Any = None
    return arrays.layout_of(View("", tuple(x.shape), x.stride(), anywhere))


def packed_like(like: TorchTensor, shape: Sequence[int], layout: str, dtype: object) -> TorchTensor:
    order = [0, *range(2, len(shape)), 1] if layout.endswith("c") else list(range(len(shape)))
    return torch.empty_permuted(shape, order, dtype=dtype, device=like.device)


def per_axis(name: str, value: PerAxis | None, axes: int) -> list[int]:
    if value is None:
        return []
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, axes) or not all(isinstance(x, int | torch.SymInt) for x in values):
        raise InputError(f"{name} must be a whole number, or {axes} of them, not {value!r}")
    return values * (axes // len(values))  # type: ignore[return-value]
