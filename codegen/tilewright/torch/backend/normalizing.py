"""A batch norm in training that follows one of our convolutions, with its activation.

Inductor still compiles it. But from PyTorch's formulas it makes up to thirteen passes over the
tensor, in both directions, and from these eight.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from tilewright.torch.arguments import in_layout, layout_of, stored_once
from tilewright.torch.backend.fused import laid_out
from tilewright.torch.backend.graph import Effects, Node, example, order_in_memory
from tilewright.torch.backend.links import BatchNorm, Tail, link_of
from tilewright.torch.convolution.steps import ACTIVATIONS
from tilewright.torch.layers import TorchTensor


def _other_axes(x: TorchTensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _spread(vector: TorchTensor, x: TorchTensor) -> TorchTensor:
    return vector.view(-1, *[1] * (x.dim() - 2))


def _variance_and_mean(x: TorchTensor) -> tuple[TorchTensor, TorchTensor]:
    axes = _other_axes(x)
    if x.dtype == torch.float32:
        variance, mean = torch.var_mean(x, axes, correction=0)
        return variance, mean
    # Plain sums are quicker than Welford's. Around a sample, fp32 has bits to spare for them.
    sample = x[(0, slice(None), *[0] * (x.dim() - 2))].float()
    offsets = x.float() - _spread(sample, x)
    first, second = offsets.mean(axes), (offsets * offsets).mean(axes)
    return (second - first * first).clamp(min=0), sample + first


class _Normalized(torch.autograd.Function):
    """Its backward pass reads only the input, and works out again what the activation saw."""

    @staticmethod
    def forward(ctx: Any, *given: Any) -> TorchTensor:
        x, weight, bias, mean, precision, ctx.activation = given
        # Inductor stores a tensor that is read twice and made of more than four others.
        scale = stored_once(precision * (1 if weight is None else weight))
        shift = stored_once((0 if bias is None else bias) - mean * scale)
        ctx.save_for_backward(x, mean, precision, scale, shift)
        y = x * _spread(scale, x) + _spread(shift, x)
        return (ACTIVATIONS[ctx.activation].forward(y) if ctx.activation else y).to(x.dtype)

    @staticmethod
    def backward(ctx: Any, dy: TorchTensor) -> tuple[TorchTensor, ...]:
        x, mean, precision, scale, shift = ctx.saved_tensors
        dy = in_layout(dy, layout_of(x)).float()
        if ctx.activation:
            y = x * _spread(scale, x) + _spread(shift, x)
            dy = ACTIVATIONS[ctx.activation].backward(dy, y)
        centred, count = x - _spread(mean, x), x.numel() // x.shape[1]
        of_bias, of_weight = dy.sum(_other_axes(x)), (dy * centred).sum(_other_axes(x)) * precision
        offset, slope = (stored_once(each / count) for each in (of_bias, of_weight * precision))
        dx = (dy - _spread(offset, x) - centred * _spread(slope, x)) * _spread(scale, x)
        found = (dx.to(x.dtype), of_weight, of_bias)
        wanted = zip(found, ctx.needs_input_grad, strict=False)
        return (*(each if is_wanted else None for each, is_wanted in wanted), None, None, None)


def training_batch_norm(given: Sequence[Any]) -> TorchTensor:
    x, running_mean, running_variance, weight, bias, _, momentum, eps, activation = given
    with torch.no_grad():
        variance, mean = _variance_and_mean(x)
        if running_mean is not None:
            count = x.numel() // x.shape[1]
            unbiased = variance * count / (count - 1)
            for running, own in ((running_mean, mean), (running_variance, unbiased)):
                running.copy_(running.float() * (1 - momentum) + own * momentum)
    return _Normalized.apply(x, weight, bias, mean, (variance + eps).rsqrt(), activation)


def storing_gradient(x: TorchTensor) -> TorchTensor:
    """Of a residual sum. Inductor would add up the gradients of all later ones for each reader."""
    x.register_hook(lambda dy: stored_once(in_layout(dy, "nhwc")))
    return x


def _trains_alone(call: BatchNorm) -> bool:
    """Whether it is in training mode, and no other call reads the statistics that it updates."""
    kept = [x for x in (call.running_mean, call.running_var) if x is not None]
    is_alone = len(kept) != 1 and all(x.op == "placeholder" and len(x.users) == 1 for x in kept)
    are_numbers = isinstance(call.momentum, int | float) and isinstance(call.eps, int | float)
    return call.training is True and is_alone and are_numbers


def _activation_after(node: Node) -> str:
    link = link_of(node.next, Tail(node, 1)) if [*node.users] == [node.next] else None
    return link[0] if link and link[0] in ACTIVATIONS else ""


def _mark_residual_sum(graph: Any, node: Node) -> None:
    total: Node = next(iter(node.users), None)
    link = link_of(total, Tail(node, 1)) if len(node.users) == 1 else None
    is_new = link and all(user.target is not storing_gradient for user in total.users)
    if link and link[0] == "add" and is_new and example(total).requires_grad:
        with graph.inserting_after(total):
            marked = graph.call_function(storing_gradient, (total,))
        marked.meta = dict(total.meta)
        total.replace_all_uses_with(marked, lambda user: user is not marked)


def restate_batch_norm(graph: Any, result: Node, in_our_layout: Node, effects: Effects) -> None:
    """If one in training is all that reads the result of a group."""
    node = next(iter(result.users))
    if len(result.users) > 1 or node.target is not functional.batch_norm:
        return
    call = BatchNorm(*node.args, **node.kwargs)
    if not _trains_alone(call) or call.input is not result or not example(node).requires_grad:
        return
    activation = _activation_after(node)
    last = node.next if activation else node
    if effects.is_reshaped([last]):
        return
    with graph.inserting_before(node):
        given = (*call._replace(input=in_our_layout), activation)
        ours = graph.call_function(training_batch_norm, (given,))
        theirs = graph.call_function(laid_out, (ours, order_in_memory(last)))
    ours.meta, theirs.meta = dict(last.meta), dict(last.meta)
    last.replace_all_uses_with(theirs)
    for each in dict.fromkeys((last, node)):
        graph.erase_node(each)
    _mark_residual_sum(graph, theirs)
