"""Finds out what a model's layers are given, by running it once."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch

from tilewright.torch.layers import Module, TorchTensor, original_class


class Call(NamedTuple):
    """A layer's input but for its contents, which would keep all activations in memory."""

    layer: Module
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any
    device: Any
    requires_grad: bool
    has_autograd: bool
    autocast: Any  # Its type, or None if it is off.

    def random_input(self) -> TorchTensor:
        span = 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))
        generator = torch.Generator(self.device).manual_seed(0)
        noise = torch.randn(span, dtype=self.dtype, device=self.device, generator=generator)
        return noise.as_strided(self.shape, self.strides).requires_grad_(self.requires_grad)

    @contextlib.contextmanager
    def surroundings(self) -> Iterator[None]:
        """The modes that the model had on at the time."""
        autocast = torch.autocast(self.device.type, self.autocast, self.autocast is not None)
        with torch.set_grad_enabled(self.has_autograd), autocast:
            yield


def _note(counts: dict[Call, int], layer: Module, arguments: Any, keywords: Any) -> None:
    given = [*arguments, *keywords.values()]
    x: TorchTensor = given[0] if len(given) == 1 else None
    if type(x) is not torch.Tensor or not x.is_floating_point() or x.numel() == 0:
        return
    kind = x.device.type
    autocast = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
    modes = (x.requires_grad, torch.is_grad_enabled(), autocast)
    call = Call(layer, tuple(x.shape), x.stride(), x.dtype, x.device, *modes)
    counts[call] = counts.get(call, 0) + 1


@contextlib.contextmanager
def _undone(model: Module) -> Iterator[None]:
    """Puts back the running statistics, and the random state that dropout uses up."""
    saved = {name: buffer.clone() for name, buffer in model.named_buffers()}
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    gpus += [x.device.index for x in model.parameters() if x.is_cuda]
    try:
        with torch.random.fork_rng(sorted(set(gpus))):
            yield
    finally:
        for name, buffer in model.named_buffers():
            if name in saved and buffer.shape == saved[name].shape:
                buffer.data.copy_(saved[name])


def calls_in(model: Module, example: Any) -> dict[Call, int]:
    """The calls of layers that have a replacement, and how often each is made."""
    counts: dict[Call, int] = {}
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(_undone(model))
        for layer in filter(original_class, model.modules()):
            note = functools.partial(_note, counts)
            cleanup.callback(layer.register_forward_pre_hook(note, with_kwargs=True).remove)
        if isinstance(example, Mapping):
            model(**example)
        else:
            model(*(example if isinstance(example, tuple) else (example,)))
    return counts
