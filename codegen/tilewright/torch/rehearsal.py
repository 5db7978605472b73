"""Finds the problems that a function of our operators would run, and runs none."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from tilewright.arrays.libraries import Place, View, torch_view
from tilewright.ops.problem import Problem
from tilewright.torch.custom import PROBLEM_FINDERS
from tilewright.torch.layers import TorchTensor


class _Listener(TorchDispatchMode):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self._place = place
        self.problems: list[Problem] = []

    def _view(self, x: TorchTensor) -> View:
        return torch_view(x, self._place)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if find := PROBLEM_FINDERS.get(func):
            self.problems += find(*tree_map_only(torch.Tensor, self._view, args))
        return func(*args, **(kwargs or {}))


def _hollow(x: TorchTensor) -> TorchTensor:
    twin = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
    return twin.requires_grad_(x.requires_grad)


def problems_of(
    function: Callable[..., Any], tensors: Sequence[TorchTensor], place: Place
) -> list[Problem]:
    """With those of the backward pass, if autograd would record it. A tensor may be None.

    The tensors are as autocast leaves them. Raises InputError for a problem that is not valid.
    """
    hollow = [None if x is None else _hollow(x) for x in tensors]
    listener = _Listener(place)
    with listener:
        result = function(*hollow)
        y = result[0] if isinstance(result, tuple) else result
        if y.requires_grad:
            sources = [x for x in hollow if x is not None and x.requires_grad]
            torch.autograd.grad(y, sources, torch.empty_like(y), allow_unused=True)
    return listener.problems
