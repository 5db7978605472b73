"""The products in PyTorch, which calls cuDNN and cuBLAS on a GPU and oneDNN on the CPU."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.nn import functional

from tilewright.arrays.libraries import LONG_NAMES
from tilewright.compare.peer import (
    Function,
    InabilityError,
    Outputs,
    Peer,
    TorchTensor,
    torch_peers,
)
from tilewright.ops.conv.steps import WITH_TENSOR, steps_of
from tilewright.ops.problem import Problem

_STEPS: Mapping[str, Callable[..., TorchTensor]] = {
    **dict.fromkeys(("bias", "add"), torch.add),
    **dict.fromkeys(("alpha", "scale", "row_scale", "mul"), torch.mul),
    "leaky_relu": lambda y, slope: torch.where(y < 0, y * slope, y),
    "gelu_tanh": lambda y: functional.gelu(y, approximate="tanh"),
}


def _prepare(problem: Problem) -> None:
    if problem.settings["dtype"] == "int8":
        raise InabilityError("it does not sum int8 in int32")
    torch.backends.cudnn.benchmark = True  # It tries its engines on the first call.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False


def _finishing(problem: Problem, fused: int) -> Callable[..., Outputs]:
    """Takes the result of the first `fused` steps, and the tensors of the later ones."""
    output, steps = problem.outputs[0], steps_of(problem)[fused:]
    dtype = getattr(torch, LONG_NAMES[output.dtype])
    after_filters = 0 if problem.op == "gemm" else len(output.shape) - 2
    shapes = dict.fromkeys(("bias", "scale"), (-1, *[1] * after_filters)) | {"row_scale": (-1, 1)}
    is_placed = bool({"output_layout", "output_strides"} & problem.settings.keys())

    def finish(y: TorchTensor, *tensors: TorchTensor) -> Outputs:
        left = iter(tensors)
        for step in steps:
            own = [next(left).to(y.dtype)] if step in WITH_TENSOR else []
            own = [own[0].view(shapes[step])] if step in shapes else own
            y = (_STEPS[step] if step in _STEPS else getattr(functional, step))(y, *own)
        if is_placed:
            return [y.new_empty_strided(output.shape, output.strides, dtype=dtype).copy_(y)]
        return [y.to(dtype)]

    return finish


def _has_bias_first(problem: Problem) -> bool:
    return steps_of(problem)[:1] == ("bias",) and problem.op != "conv_bwd_data"


class _Geometry:
    """PyTorch has channels last only from two axes on, so one axis is treated as two."""

    def __init__(self, problem: Problem) -> None:
        rank = len(problem.inputs[0].shape) - 2
        self.is_row = rank == 1

        def each(key: str, usual: int) -> list[int]:
            given = problem.settings.get(key, "x".join([str(usual)] * rank))
            return [usual] * self.is_row + [int(x) for x in given.split("x")]

        left, right = each("pad_left", 0), each("pad_right", 0)
        # Both sides are padded alike, so what one has over the other must be made real.
        shared = list(map(min, left, right))
        sides = zip(shared[::-1], left[::-1], right[::-1], strict=True)
        self._extra = [pad - both for both, *pads in sides for pad in pads]
        self.arguments = (
            each("stride", 1),
            shared,
            each("dilation", 1),
            problem.op == "conv_transpose",
            each("output_pad", 0),
            int(problem.settings["groups"]),
        )

    def lifted(self, x: TorchTensor) -> TorchTensor:
        return x.unsqueeze(2) if self.is_row else x

    def lowered(self, y: TorchTensor) -> TorchTensor:
        return y.squeeze(2) if self.is_row else y

    def padded(self, x: TorchTensor, sign: int = 1) -> TorchTensor:
        return functional.pad(x, [sign * pad for pad in self._extra]) if any(self._extra) else x


def _conv(problem: Problem) -> Function:
    _prepare(problem)
    if problem.inputs[0].dtype.startswith("fp8"):
        raise InabilityError("it has no convolution of fp8")
    own, fused = _Geometry(problem), int(_has_bias_first(problem))
    finish = _finishing(problem, fused)

    def conv(x: TorchTensor, w: TorchTensor, *tensors: TorchTensor) -> Outputs:
        x, w, bias = own.lifted(x), own.lifted(w), tensors[0] if fused else None
        if problem.op == "conv":
            y = torch.convolution(own.padded(x), w, bias, *own.arguments)
        else:
            y = own.padded(torch.convolution(x, w, bias, *own.arguments), -1)
        return finish(own.lowered(y), *tensors[fused:])

    return conv


def _gradient(problem: Problem) -> Function:
    _prepare(problem)
    own, finish, output = _Geometry(problem), _finishing(problem, 0), problem.outputs[0]
    of_data = problem.op == "conv_bwd_data"

    def gradient(dy: TorchTensor, other: TorchTensor, *tensors: TorchTensor) -> Outputs:
        unread = dy.new_empty_strided(output.shape, output.strides)  # It gives shape and layout.
        x, w = map(own.lifted, (unread, other) if of_data else (other, unread))
        dx, dw, _ = torch.ops.aten.convolution_backward(
            own.lifted(dy), own.padded(x), w, None, *own.arguments, [of_data, not of_data, False]
        )
        return finish(own.lowered(own.padded(dx, -1) if of_data else dw), *tensors)

    return gradient


def _scaled_gemm(problem: Problem) -> Function:
    """PyTorch's product of fp8 always has scales: one number each, or rows' and columns'."""
    steps = steps_of(problem)
    fused = 2 if steps[:2] == ("row_scale", "scale") else int(steps[:1] == ("alpha",))
    finish, ones = _finishing(problem, fused), dict[Any, TorchTensor]()
    dtype = torch.float32 if problem.outputs[0].dtype == "fp32" else torch.bfloat16

    def gemm(a: TorchTensor, b: TorchTensor, *tensors: TorchTensor) -> Outputs:
        if a.device not in ones:
            ones[a.device] = torch.ones((), device=a.device)
        scales: Sequence[TorchTensor] = [tensors[0][0] if fused else ones[a.device], ones[a.device]]
        if fused == 2:
            scales = [tensors[0][:, None], tensors[1][None]]
        return finish(torch._scaled_mm(a, b, *scales, out_dtype=dtype), *tensors[fused:])

    return gemm


def _gemm(problem: Problem) -> Function:
    _prepare(problem)
    if problem.inputs[0].dtype.startswith("fp8"):
        return _scaled_gemm(problem)
    fused = int(_has_bias_first(problem))
    finish, add_product = (
        _finishing(problem, fused),
        torch.baddbmm if "batch" in problem.settings else torch.addmm,
    )

    def gemm(a: TorchTensor, b: TorchTensor, *tensors: TorchTensor) -> Outputs:
        return finish(add_product(tensors[0], a, b) if fused else a @ b, *tensors[fused:])

    return gemm


def _cudnn_conv(problem: Problem) -> Function:
    """In one call, where cuDNN has one for the epilogue."""
    steps, unfused = steps_of(problem), _conv(problem)
    if steps not in (("bias", "relu"), ("bias", "add", "relu")):
        return unfused
    own, finish = _Geometry(problem), _finishing(problem, len(steps))
    window = (*own.arguments[:3], own.arguments[-1])

    def conv(x: TorchTensor, w: TorchTensor, bias: TorchTensor, *added: TorchTensor) -> Outputs:
        x, w = own.padded(own.lifted(x)), own.lifted(w)
        if added:
            y = torch.cudnn_convolution_add_relu(x, w, own.lifted(added[0]), 1, bias, *window)
        else:
            y = torch.cudnn_convolution_relu(x, w, bias, *window)
        return finish(own.lowered(y))

    return conv


def _with_cudnn(express: Callable[[Problem], Function]) -> Mapping[str, Peer]:
    """On an NVIDIA GPU, that is another name for `eager`."""
    peers = torch_peers(express)
    return {**peers, "cudnn": peers["eager"]}


PRODUCT_PEERS: Mapping[str, Mapping[str, Peer]] = {
    "conv": {**torch_peers(_conv), "cudnn": torch_peers(_cudnn_conv)["eager"]},
    "conv_transpose": _with_cudnn(_conv),
    "conv_bwd_data": _with_cudnn(_gradient),
    "conv_bwd_weight": _with_cudnn(_gradient),
    "gemm": torch_peers(_gemm),
}
