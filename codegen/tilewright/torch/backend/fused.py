"""The functions that a rewritten graph calls. PyTorch traces them, down to our operators."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tilewright.ops.conv.steps import BY_ELEMENT, BY_ONE_NUMBER
from tilewright.torch.arguments import in_layout, layout_of
from tilewright.torch.backend.concatenation import Part, concatenate
from tilewright.torch.backend.patches import as_pointwise, embeds_patches
from tilewright.torch.convolution.description import Product
from tilewright.torch.convolution.product import multiply
from tilewright.torch.layers import TorchTensor
from tilewright.torch.pooling.operators import Pooling, run_pooling

# A word, and then its arguments: a step of an epilogue, `batch_norm` or `permute`.
Link = tuple[Any, ...]
BY_FILTER = ("bias", "scale", "batch_norm")
# Not any scale: one as small as ConvNeXt's would round fp16 weights to zero.
INTO_WEIGHTS = ("bias", "batch_norm")

Step = tuple[str, TorchTensor]


class Recipe(NamedTuple):
    """A head and its links. In the graph it is a plain tuple, with nodes for its tensors."""

    op: str  # As in a Head, and so are the next two.
    operands: Sequence[Any]
    options: Sequence[Any]
    links: Sequence[Link]
    dtype: Any  # Under autocast, the operands may have another.
    is_channels_last: bool  # Else a pooling keeps its input's layout.
    scales_weights: (
        bool  # In place of the sums, by the batch norms that come before any other step.
    )


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _as_factor_and_term(name: str, *given: Any) -> tuple[TorchTensor, TorchTensor]:
    """Either may be None."""
    own = [x.reshape(-1).float() if torch.is_tensor(x) else x for x in given]
    if name != "batch_norm":
        return (None, own[0]) if name == "bias" else (own[0], None)
    mean, variance, weight, bias, eps = own
    factor = (variance + eps).rsqrt() * (1 if weight is None else weight)
    return factor, (0 if bias is None else bias) - mean * factor


def steps_for(links: Sequence[Link]) -> list[str]:
    """Those that a run of links by filter becomes."""
    names = {link[0] for link in links}
    return ["scale"] * bool(names - {"bias"}) + ["bias"] * bool(names - {"scale"})


def _merged(links: Sequence[Link], dtype: Any) -> list[Step]:
    """Any run of links that are by filter is one `scale` and one `bias`."""
    if [link[0] for link in links] == steps_for(links):
        return [
            (name, x.reshape(-1).to(dtype if name == "bias" else torch.float32))
            for name, x in links
        ]
    scale = bias = None
    for link in links:
        factor, term = _as_factor_and_term(*link)
        if factor is not None:
            scale = factor if scale is None else scale * factor
            bias = None if bias is None else bias * factor
        if term is not None:
            bias = term if bias is None else bias + term
    steps = [] if scale is None else [("scale", scale)]
    return steps if bias is None else [*steps, ("bias", bias.to(dtype))]


def vectors(runs: Sequence[tuple[Sequence[Link], Any]]) -> list[TorchTensor]:
    """The tensors of the steps of each run of links, which comes with the type of its sums."""
    detached = torch.utils._pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, runs)
    tensors = [x for links, dtype in detached for _, x in _merged(links, dtype)]
    return list(torch._foreach_mul(tensors, 1))  # Inductor makes one kernel of a foreach's inputs.


def _steps_and_axes(recipe: Recipe) -> tuple[list[Step], list[int]]:
    """The steps, on the head's own axes, and the result's order of those if it is another."""
    steps: list[Step] = []
    run: list[Link] = []
    axes: list[int] = []
    for name, *given in recipe.links:
        if name in BY_FILTER:
            run.append((name, *given))
        elif name == "permute":
            axes = [axes[axis] if axes else axis for axis in given[0]]
        else:
            tensor = given[0] if given else None
            if name in BY_ONE_NUMBER:
                tensor = recipe.operands[0].new_full((1,), tensor, dtype=torch.float32)
            elif name in BY_ELEMENT and axes:
                tensor = given[0].permute(inverse(axes))
            steps, run = [*steps, *_merged(run, recipe.dtype), (name, tensor)], []
    return steps + _merged(run, recipe.dtype), axes


def _scaled(product: Product, w: TorchTensor, scale: TorchTensor) -> TorchTensor:
    if product.op == "gemm":
        return w * scale
    window = [1] * (w.dim() - 2)
    if product.op == "conv":
        return w * scale.view(-1, 1, *window)
    by_group = w.unflatten(0, (product.groups, -1)) * scale.view(product.groups, 1, -1, *window)
    return by_group.flatten(0, 1)


def _starts_with_batch_norms(links: Sequence[Link]) -> bool:
    names = (link[0] for link in links if link[0] != "permute")
    first = {*itertools.takewhile(BY_FILTER.__contains__, names)}
    return "batch_norm" in first and first.issubset(INTO_WEIGHTS)


def _channels_last(x: TorchTensor) -> str:
    return f"n{'dhw'[2 - x.dim() :]}c"


def _matrices(x: TorchTensor, batch: Sequence[int]) -> TorchTensor:
    """One batch of them, each by rows or by columns."""
    if x.dim() > 2:
        x = x.expand(*batch, *x.shape[-2:]).flatten(0, -3)
    return x if x.stride(-1) == 1 or x.stride(-2) == 1 else x.contiguous()


def _gemm_operands(a: TorchTensor, b: TorchTensor) -> tuple[TorchTensor, TorchTensor, list[int]]:
    """With the shape of the result. A batch that shares B is one tall product."""
    if b.dim() == 2:
        rows = _matrices(a, ()) if a.dim() == 2 else a.contiguous().view(-1, a.shape[-1])
        return rows, _matrices(b, ()), [*a.shape[:-1], b.shape[1]]
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return _matrices(a, batch), _matrices(b, batch), [*batch, a.shape[-2], b.shape[-1]]


class _Prepared(NamedTuple):
    product: Product
    tensors: list[TorchTensor]
    shape: list[int]  # Of a GEMM's result, whose leading axes the product has merged.
    axes: list[int]


def _prepared(recipe: Recipe) -> _Prepared:
    (x, w), product = recipe.operands, Product(*recipe.options)
    shape: list[int] = []
    w = w.t() if recipe.op == "linear" else w
    steps, axes = _steps_and_axes(recipe)
    if recipe.scales_weights and _starts_with_batch_norms(recipe.links):
        w = _scaled(product, w, steps.pop(0)[1])
    x, w = x.to(recipe.dtype), w.to(recipe.dtype)
    if embeds_patches(product, w):
        product, x, w = as_pointwise(product, x, w)
    if product.op == "gemm":
        x, w, shape = _gemm_operands(x, w)
    else:
        product = product._replace(layout=_channels_last(x))
        x, w = in_layout(x, product.layout), in_layout(w, product.layout)

    def packed(name: str, tensor: TorchTensor) -> TorchTensor:
        if name not in BY_ELEMENT or product.op != "gemm":
            return in_layout(tensor, product.layout if name in BY_ELEMENT else "")
        return tensor.contiguous().view(-1, *shape[1 - w.dim() :])

    tensors = [packed(name, tensor) for name, tensor in steps if tensor is not None]
    product = product._replace(epilogue=",".join(name for name, _ in steps), may_keep_result=True)
    return _Prepared(product, [x, w, *tensors], shape, axes)


def _pooled_input(recipe: Recipe) -> TorchTensor:
    x = recipe.operands[0].to(recipe.dtype)
    return in_layout(x, _channels_last(x) if recipe.is_channels_last else layout_of(x))


def computed(given: Sequence[Any]) -> TorchTensor:
    """The result of a recipe, in the layout that our kernel gave it."""
    recipe = Recipe(*given)
    if recipe.op == "pool":
        return run_pooling(_pooled_input(recipe), Pooling(*recipe.options))
    product, tensors, shape, axes = _prepared(recipe)
    y = multiply(product, *tensors)
    y = y.view(shape) if shape else y
    return y.permute(axes) if axes else y


def _part(recipe: Recipe) -> Part:
    if recipe.op == "pool":
        return Pooling(*recipe.options), [_pooled_input(recipe)]
    return _prepared(recipe)[:2]


def concatenated(given: Sequence[Sequence[Any]]) -> TorchTensor:
    """The results of several, along the channels."""
    return concatenate([_part(Recipe(*each)) for each in given])


def laid_out(x: TorchTensor, order: Sequence[int]) -> TorchTensor:
    """With the strides that PyTorch's operator gave, on which a later `view` may count.

    Inductor folds this copy into whatever reads it.
    """
    moved = x.permute(order)
    if moved.is_contiguous() and 1 not in x.shape[1:]:
        return x
    return moved.clone(memory_format=torch.contiguous_format).permute(inverse(order))
