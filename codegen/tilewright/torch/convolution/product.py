"""The operator tilewright::product: any convolution or GEMM, with any epilogue.

The gradients of a product's operands are products again, and so there are derivatives of any order.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilewright.arrays.calls import Description
from tilewright.arrays.libraries import View
from tilewright.ops.problem import MAX_STEPS
from tilewright.torch.arguments import Form, in_layout, layout_of, stored_once
from tilewright.torch.convolution import steps
from tilewright.torch.convolution.description import Product, working_dtype
from tilewright.torch.custom import Definition, Options, Tensors, custom_operator
from tilewright.torch.layers import TorchTensor

TENSORS = 2 + MAX_STEPS  # The operands, and then the steps' tensors or None.


def multiply(product: Product, *tensors: TorchTensor) -> TorchTensor:
    return _product(tensors, (*product,))


def _present(tensors: Tensors, _: Options = None) -> list[TorchTensor]:
    return [x for x in tensors if x is not None]


def _gemm_like(form: Form, a: TorchTensor, b: TorchTensor) -> TorchTensor:
    """a @ b, as the gradient of an operand. In its order, a linear layer's needs no copy."""
    if form.layout == "c":
        flipped = Form((*form.shape[:-2], form.shape[-1], form.shape[-2]), form.dtype, "r")
        return _gemm_like(flipped, b.mT, a.mT).mT
    if (
        a.dim() == b.dim() == 3 and form.shape[:-2] != a.shape[:1]
    ):  # The batch shared the operand, so it joins the sum.
        terms = b.shape[0] * b.shape[1]
        a, b = a.transpose(0, 1).reshape(a.shape[1], terms), b.reshape(terms, b.shape[2])
        return multiply(Product("gemm"), a, b).view(form.shape)
    return multiply(Product("gemm"), a, b)


def _gemm_gradient(number: int, form: Form, dc: TorchTensor, other: TorchTensor) -> TorchTensor:
    return _gemm_like(form, dc, other.mT) if number == 0 else _gemm_like(form, other.mT, dc)


def _surplus(product: Product) -> list[int]:
    """As F.pad takes it: the cells by which a convolution of the output exceeds the input.

    Only a transposed convolution whose output_pad reaches its stride has any.
    """
    pairs = zip(product.output_pad[::-1], product.stride[::-1], strict=False)
    return [cells for pad, stride in pairs for cells in (0, pad // stride)]


def _conv_gradient(
    product: Product, number: int, form: Form, of_result: TorchTensor, other: TorchTensor
) -> TorchTensor:
    """Each of a convolution's three tensors, x, w and y, is a product of the other two."""
    surplus = _surplus(product)
    if any(surplus) and number == 1:
        other = torch.nn.functional.pad(other, surplus)
    # Those of the two operands, and of the result.
    roles = {"conv": "xwy", "conv_bwd_weight": "yxw"}.get(product.op, "ywx")
    known = {roles[1 - number]: other, roles[2]: of_result}
    op, operands, shape = {
        "y": ("conv", "xw", ()),
        "x": ("conv_bwd_data", "yw", form.shape),
        "w": ("conv_bwd_weight", "yx", form.shape),
    }[roles[number]]
    own = product._replace(
        op=op, epilogue="", output_dtype="", output_pad=(), layout=form.layout, gradient_shape=shape
    )
    gradient = multiply(own, *(known[role] for role in operands))
    if any(surplus) and number == 0:
        return torch.nn.functional.pad(gradient, [-cells for cells in surplus])
    return gradient


def _layout_of_operand(product: Product, x: TorchTensor) -> str:
    if product.op != "gemm":
        return layout_of(x)
    return "c" if x.stride(-2) == 1 and x.stride(-1) != 1 else "r"


def _keep(ctx: Any, product: Product, tensors: Sequence[TorchTensor], output: TorchTensor) -> None:
    """Only what the wanted gradients read: a frozen layer keeps no input."""
    wanted = ctx.needs_input_grad[: len(tensors)]
    result = output if product.may_keep_result and product.steps[-1:] == ["relu"] else None
    if result is not None:
        product = product._replace(epilogue=",".join(product.steps[:-1]))
    ctx.product, ctx.layout = product, _layout_of_operand(product, output)
    ctx.forms = [Form(x.shape, x.dtype, _layout_of_operand(product, x)) for x in tensors[:2]]
    ctx.forms += [Form(x.shape, x.dtype, "") for x in tensors[2:]]
    ctx.needs_sums = steps.need_sums(product.steps, wanted[2:])
    is_read = [wanted[1], wanted[0], *steps.read_backwards(product.steps)]
    kept = zip(tensors, is_read, strict=True)
    ctx.save_for_backward(
        result, *(x if ctx.needs_sums or is_needed else None for x, is_needed in kept)
    )


def _gradients(ctx: Any, dy: TorchTensor) -> list[TorchTensor]:
    product, forms, wanted = ctx.product, ctx.forms, ctx.needs_input_grad
    result, x, w, *own = ctx.saved_tensors
    if result is not None:
        dy = torch.ops.aten.threshold_backward(dy, result, 0)
    sums, only_adds = None, not ctx.needs_sums and not any(steps.read_backwards(product.steps))
    if only_adds and any(wanted[:2]):  # The products and a bias all read this one gradient.
        dy = stored_once(in_layout(dy, ctx.layout))
    if ctx.needs_sums:  # The kernel did not keep them, so they are computed again.
        sums = multiply(product._replace(epilogue="", output_dtype="fp32"), x, w)
    dy = dy.to(working_dtype(dy.dtype) if sums is None else sums.dtype)
    after_filters = 0 if product.op == "gemm" else dy.dim() - 2
    dy, found = steps.gradients(product.steps, own, forms[2:], wanted[2:], sums, dy, after_filters)
    if not any(wanted[:2]):
        return [None, None, *found]

    # Autograd hands over slices and broadcasts, for which no kernel was tuned.
    dtype = working_dtype(forms[0].dtype)
    dy = in_layout(dy.to(dtype), ctx.layout)
    dy = stored_once(dy) if all(wanted[:2]) and not only_adds else dy
    pair = [None, None]
    for number, other in enumerate((w, x)):
        if wanted[number]:
            given = (number, forms[number], dy, other.to(dtype))
            is_gemm = product.op == "gemm"
            gradient = _gemm_gradient(*given) if is_gemm else _conv_gradient(product, *given)
            pair[number] = gradient.to(forms[number].dtype)
    return [*pair, *found]


def product_operator(
    name: str, schema: str, tensors: int, read: Callable[[Sequence[Any], Options], Product]
) -> Callable[[Tensors, Options], TorchTensor]:
    """`read` makes a Product of the tensors that are not None, or their views, and the options."""

    def describe(views: tuple[View, ...], out: View | None, options: Options) -> Description:
        return read(views, options).describe(views, out)

    def shapes(given: Tensors, options: Options) -> TorchTensor:
        return read(_present(given), options).shape(*given[:2])

    def keep(ctx: Any, given: Tensors, options: Options, output: TorchTensor) -> None:
        present = _present(given)
        _keep(ctx, read(present, options), present, output)

    first = operator.itemgetter(0)
    definition = Definition(tensors, _present, describe, first, shapes, keep, _gradients)
    return custom_operator(name, schema, definition)


_product = product_operator(
    "product",
    f"(Tensor x, Tensor w, {''.join(f'Tensor? t{i}, ' for i in range(MAX_STEPS))}str op, "
    "str epilogue, str output_dtype, int[] stride, int[] dilation, int[] pad_left, "
    "int[] pad_right, int[] output_pad, int groups, str layout, SymInt[] gradient_shape, "
    "bool may_keep_result) -> Tensor",
    TENSORS,
    lambda _, options: Product(*options),
)
