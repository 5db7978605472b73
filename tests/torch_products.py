"""Random arrays for a product, and what PyTorch makes of them in fp64."""

import torch
from torch.nn import functional

import tilewright
from drawn import SCALE, SEED
from support import runnable
from tilewright.arrays.libraries import LONG_NAMES
from tilewright.draw.kernels import draw_kernels
from tilewright.ops import OPERATORS
from tilewright.ops.conv.steps import WITH_TENSOR, steps_of

FUNCTIONS = {
    "conv": "conv",
    "conv_transpose": "conv_transpose",
    "conv_bwd_data": "conv_backward_data",
    "conv_bwd_weight": "conv_backward_weight",
}


def dtype_of(tensor):
    return getattr(torch, LONG_NAMES.get(tensor.dtype, tensor.dtype))


def filled(tensor, generator, device="cpu"):
    """Small integers, or quarters of them: every sum is exact in fp32."""
    count = tensor.bytes // dtype_of(tensor).itemsize
    values = torch.randint(-4, 5, (count,), generator=generator)
    values = values / 4 if dtype_of(tensor).is_floating_point else values
    return values.to(dtype_of(tensor)).to(device).as_strided(tensor.shape, tensor.strides)


def problems_of(op, count):
    generic = OPERATORS[op].algorithms[0]
    return [x.problem for x in draw_kernels(generic, runnable("cpu"), count * SCALE, SEED)]


def arrays_for(problem, device="cpu"):
    generator = torch.Generator().manual_seed(len(problem.text))
    return [filled(each, generator, device) for each in problem.inputs]


def geometry_of(problem):
    keys = ("stride", "dilation", "pad_left", "pad_right")
    keys += ("output_pad",) * (problem.op == "conv_transpose")
    none = "x".join("0" * (len(problem.inputs[0].shape) - 2))
    lists = {k: [int(x) for x in problem.settings.get(k, none).split("x")] for k in keys}
    return lists | {"groups": int(problem.settings["groups"])}


def _convolve(x, w, stride, dilation, pad_left, pad_right, groups, output_pad=None):
    pads = [pad for both in zip(pad_left[::-1], pad_right[::-1], strict=True) for pad in both]
    if output_pad is None:
        convolve = getattr(functional, f"conv{x.dim() - 2}d")
        return convolve(functional.pad(x, pads), w, None, stride, 0, dilation, groups)
    convolve = getattr(functional, f"conv_transpose{x.dim() - 2}d")
    # PyTorch's own output_padding has no second derivative where it reaches the stride.
    y = convolve(x, w, None, stride, 0, 0, groups, dilation)
    y = functional.pad(y, [pad for extra in output_pad[::-1] for pad in (0, extra)])
    return functional.pad(y, [-p for p in pads])


def sums_of(problem, first, second):
    if problem.op == "gemm":
        return first @ second
    if "bwd" not in problem.op:
        return _convolve(first, second, **geometry_of(problem))
    unknown = first.new_zeros(problem.outputs[0].shape, requires_grad=True)
    x, w = (unknown, second) if problem.op == "conv_bwd_data" else (second, unknown)
    return torch.autograd.grad(_convolve(x, w, **geometry_of(problem)), unknown, first)[0]


def finished(problem, y, tensors):
    left = iter(tensors)
    along_filters = [-1] + [1] * (0 if problem.op == "gemm" else y.dim() - 2)
    for step in steps_of(problem):
        t = next(left) if step in WITH_TENSOR else None
        if step in ("bias", "scale", "row_scale"):
            t = t.reshape([-1, 1] if step == "row_scale" else along_filters)
        if step in ("bias", "add"):
            y = y + t
        elif step == "leaky_relu":
            y = torch.where(y > 0, y, y * t)
        elif step == "hardsigmoid":  # PyTorch's own has no second derivative.
            y = functional.relu6(y + 3) / 6
        elif step == "gelu_tanh":
            y = functional.gelu(y, approximate="tanh")
        else:
            y = getattr(functional, step)(y) if t is None else y * t
    return y


def expected(problem, arrays):
    first, second, *tensors = (x.cpu().double() for x in arrays)
    return finished(problem, sums_of(problem, first, second), tensors)


def assert_rounded(actual, exact, context):
    """To within one last place of its type, in which it saturates."""
    if actual.dtype.is_floating_point:
        info = torch.finfo(actual.dtype)
        # PyTorch gives half the true epsilon for e5m2fnuz.
        relative = max(info.eps, 2**-18) * (2 if actual.dtype.itemsize == 1 else 1)
        absolute = max(info.smallest_normal * relative, 2**-16)
        exact = exact.clamp(-info.max, info.max) if actual.dtype.itemsize == 1 else exact
    else:
        info, relative, absolute = torch.iinfo(actual.dtype), 0, 0.5 + 2**-16
        exact = exact.clamp(info.min, info.max)
    torch.testing.assert_close(
        actual.cpu().double(),
        exact,
        rtol=relative,
        atol=absolute,
        msg=lambda text: f"{context}\n{text}",
    )


def called(problem, arrays, package=tilewright, **more):
    """Through the function that a user would call."""
    first, second, *tensors = arrays
    left = iter(tensors)
    steps = [(x, next(left)) if x in WITH_TENSOR else x for x in steps_of(problem)]
    more["output_dtype"] = problem.settings.get("output_dtype")
    more |= {"epilogue": steps} if steps else {}
    if problem.op == "gemm":
        return package.gemm(first, second, **more)
    shape = [problem.outputs[0].shape] if "bwd" in problem.op else []
    function = getattr(package, FUNCTIONS[problem.op])
    return function(first, second, *shape, **geometry_of(problem), **more)
