"""Finds out what a model's layers are given, by running it once."""

import contextlib
import functools
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch.nn.modules import module as modules
from torch.nn.parameter import is_lazy

from tilewright.torch.layers import Module, TorchTensor, is_ordinary, original_class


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


def _note(
    counts: dict[Call, int],
    own: Container[Module],
    layer: Module,
    arguments: Any,
    keywords: Any,
    _result: Any,
) -> None:
    # An instance with a `forward` of its own would never reach ours.
    if not original_class(layer) or layer not in own or "forward" in vars(layer):
        return
    given = [*arguments, *keywords.values()]
    x: TorchTensor = given[0] if len(given) == 1 else None
    if not is_ordinary(x) or not x.is_floating_point() or x.numel() == 0:
        return
    kind = x.device.type
    autocast = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None
    modes = (x.requires_grad, torch.is_grad_enabled(), autocast)
    call = Call(layer, tuple(x.shape), x.stride(), x.dtype, x.device, *modes)
    counts[call] = counts.get(call, 0) + 1


def _save(saved: dict[tuple[Module, str], TorchTensor], layer: Module, _: Any = None) -> None:
    for name, buffer in layer.named_buffers(recurse=False):
        if not is_lazy(buffer) and (layer, name) not in saved:
            saved[layer, name] = buffer.clone()


@contextlib.contextmanager
def undone(model: Module) -> Iterator[None]:
    """Puts back running statistics, weights that hooks compute, and the random state."""
    saved: dict[tuple[Module, str], TorchTensor] = {}
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    gpus += [x.device.index for x in model.parameters() if x.is_cuda]
    with contextlib.ExitStack() as cleanup:
        for layer in model.modules():
            _save(saved, layer)
            if any(map(is_lazy, layer.buffers(recurse=False))):  # It runs after PyTorch's hook.
                hook = layer.register_forward_pre_hook(functools.partial(_save, saved))
                cleanup.callback(hook.remove)
            computed = {name: x for name, x in vars(layer).items() if torch.is_tensor(x)}
            cleanup.callback(vars(layer).update, computed)
        try:
            with torch.random.fork_rng(sorted(set(gpus))):
                yield
        finally:
            for (layer, name), before in saved.items():
                buffer = getattr(layer, name, None)
                if buffer is not None and buffer.shape == before.shape:
                    buffer.data.copy_(before)


def run_on(model: Callable[..., Any], example: Any) -> None:
    """The example is a tensor, a tuple of arguments or a dict of keywords."""
    if isinstance(example, Mapping):
        model(**example)
    else:
        model(*(example if isinstance(example, tuple) else (example,)))


def calls_in(model: Module, example: Any) -> dict[Call, int]:
    """The calls of layers that have a replacement, and how often each is made."""
    counts: dict[Call, int] = {}
    # A hook on a layer would keep a transformer from its fused path, which calls no layer.
    note = functools.partial(_note, counts, set(model.modules()))
    hook = modules.register_module_forward_hook(note, with_kwargs=True)
    try:
        run_on(model, example)
    finally:
        hook.remove()
        # PyTorch leaves this behind, and torch.compile would warn of it ever after.
        modules._global_forward_hooks_with_kwargs.pop(hook.id, None)
    return counts
