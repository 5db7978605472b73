"""Pooling in cuDNN, called through ctypes on the library that PyTorch ships."""

import ctypes
import functools
from collections.abc import Callable, Sequence

import torch

from tilewright.compare.peer import Binder, InabilityError, Outputs, TorchTensor
from tilewright.ops.axes import axes_of, rank_of
from tilewright.ops.problem import Problem, Tensor

# cudnnDataType_t and cudnnPoolingMode_t
_TYPES = {"fp32": 0, "fp16": 2, "int8": 3, "bf16": 9}
_MAX, _AVERAGE_WITH_PADDING, _AVERAGE_WITHOUT_PADDING = 0, 1, 2
_ONE, _ZERO = ctypes.c_float(1), ctypes.c_float(0)


@functools.cache
def _library() -> ctypes.CDLL:
    version = torch.backends.cudnn.version()
    if not version or torch.version.hip:
        raise InabilityError("this PyTorch has no cuDNN")
    library = ctypes.CDLL(f"libcudnn.so.{version // 10000}")
    library.cudnnGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), f"cudnn{name}")(*arguments):
        raise InabilityError(_library().cudnnGetErrorString(status).decode())


def _created(kind: str) -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    _call(f"Create{kind}", ctypes.byref(made))
    return made


_handle = functools.cache(lambda: _created(""))


def _integers(values: Sequence[int]) -> ctypes.Array[ctypes.c_int]:
    if max(values) >= 2**31:
        raise InabilityError("its sizes are 32 bits wide")
    return (ctypes.c_int * len(values))(*values)


def _described(tensor: Tensor) -> ctypes.c_void_p:
    shape, strides = list(tensor.shape), list(tensor.strides)
    if len(shape) == 3:  # It wants two spatial axes or three.
        strides.insert(2, shape[2] * strides[2])
        shape.insert(2, 1)
    made = _created("TensorDescriptor")
    layout = (len(shape), _integers(shape), _integers(strides))
    _call("SetTensorNdDescriptor", made, _TYPES[tensor.dtype], *layout)
    return made


def _pooling(problem: Problem) -> ctypes.c_void_p:
    facts, mode = problem.facts, problem.settings["mode"]
    axes = axes_of(problem)[-max(rank_of(problem), 2) :]
    if mode == "min" or "index" in problem.settings:
        raise InabilityError("it has neither min pooling nor indices")
    if any(axis.dilation > 1 or axis.pad_left != axis.pad_right for axis in axes):
        raise InabilityError("it has neither dilation nor uneven padding")
    if facts["adaptive"] and any(axis.size % axis.output for axis in axes):
        raise InabilityError("it has no uneven bins")
    average = _AVERAGE_WITH_PADDING if facts["count_include_pad"] else _AVERAGE_WITHOUT_PADDING
    keys = ("window", "pad_left", "window" if facts["adaptive"] else "stride")
    geometry = (_integers([getattr(axis, key) for axis in axes]) for key in keys)
    made, kind = _created("PoolingDescriptor"), _MAX if mode == "max" else average
    _call("SetPoolingNdDescriptor", made, kind, facts["propagate_nan"], len(axes), *geometry)
    return made


def pool(problem: Problem) -> Binder:
    pooling, result = _pooling(problem), problem.outputs[0]
    source_layout, result_layout = _described(problem.inputs[0]), _described(result)

    def bind(inputs: Sequence[TorchTensor]) -> Callable[[], Outputs]:
        output = inputs[0].new_empty_strided(result.shape, result.strides)
        source = (source_layout, ctypes.c_void_p(inputs[0].data_ptr()))
        target = (result_layout, ctypes.c_void_p(output.data_ptr()))
        # Backward asks for y, dy and x, but an average reads only dy.
        is_forward = problem.op == "pool"
        operands = source if is_forward else (*source, *source, *target)
        scaled = (ctypes.byref(_ONE), *operands, ctypes.byref(_ZERO), *target)

        def call() -> Outputs:
            _call("SetStream", _handle(), ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
            _call(
                "PoolingForward" if is_forward else "PoolingBackward", _handle(), pooling, *scaled
            )
            return [output]

        return call

    return bind
