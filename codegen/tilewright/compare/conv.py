"""Convolution and GEMM in PyTorch, which calls cuDNN and cuBLAS on a GPU and oneDNN on the CPU."""

from collections.abc import Mapping

import torch
from torch.nn import functional

from tilewright.compare.peer import (
    Function,
    InabilityError,
    Outputs,
    Peer,
    TorchTensor,
    torch_peers,
)
from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.problem import Problem


def _prepare(problem: Problem) -> None:
    if problem.settings["dtype"] == "int8":
        raise InabilityError("it does not sum int8 in int32")
    torch.backends.cudnn.benchmark = True  # It tries its engines on the first call.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False


def _activated(problem: Problem, y: TorchTensor) -> TorchTensor:
    name = problem.settings.get("activation")
    return getattr(functional, name)(y) if name else y


def _conv(problem: Problem) -> Function:
    _prepare(problem)
    # PyTorch has channels last only from two axes on, so one axis is treated as two.
    axes = axes_of(problem)[-max(rank_of(problem), 2) :]
    convolve = functional.conv2d if len(axes) == 2 else functional.conv3d
    is_even = all(axis.pad_left == axis.pad_right for axis in axes)
    pads = [pad for axis in reversed(axes) for pad in (axis.pad_left, axis.pad_right)]
    geometry = (
        [axis.stride for axis in axes],
        [axis.pad_left if is_even else 0 for axis in axes],
        [axis.dilation for axis in axes],
        problem.facts["groups"],
    )
    is_row, output = rank_of(problem) == 1, problem.outputs[0]
    changes_layout = "output_layout" in problem.settings

    def conv(x: TorchTensor, w: TorchTensor, bias: TorchTensor = None) -> Outputs:
        x, w = (x.unsqueeze(2), w.unsqueeze(2)) if is_row else (x, w)
        y = _activated(
            problem, convolve(x if is_even else functional.pad(x, pads), w, bias, *geometry)
        )
        y = y.squeeze(2) if is_row else y
        return [y.new_empty_strided(output.shape, output.strides).copy_(y) if changes_layout else y]

    return conv


def _gemm(problem: Problem) -> Function:
    _prepare(problem)

    def gemm(a: TorchTensor, b: TorchTensor, bias: TorchTensor = None) -> Outputs:
        return [
            _activated(problem, torch.matmul(a, b) if bias is None else torch.addmm(bias, a, b))
        ]

    return gemm


_TORCH_CONV = torch_peers(_conv)
# On an NVIDIA GPU, `cudnn` is another name for `eager`.
CONV_PEERS: Mapping[str, Peer] = {**_TORCH_CONV, "cudnn": _TORCH_CONV["eager"]}
GEMM_PEERS: Mapping[str, Peer] = torch_peers(_gemm)
