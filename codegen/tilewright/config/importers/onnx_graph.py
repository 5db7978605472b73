"""An ONNX model with its shapes inferred. Needs the onnx package."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from tilewright.config.importers.workload import LeftOutError
from tilewright.errors import InputError

Node = Any
Model = Any

_TYPES = {"FLOAT": "fp32", "FLOAT16": "fp16", "BFLOAT16": "bf16", "INT8": "int8"}
_LARGEST_SHAPE_DATA = 1024  # Bytes. Anything larger is a weight, of which only the shape matters.
_MAKE_IMAGES = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")
_MOVE_AXES = ("Transpose", "Reshape", "MatMul", "Einsum")


def load_model(path: Path) -> Model:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError as error:
        raise InputError(f"{path}: this is not an ONNX model, or it is cut off") from error
    if not model.graph.node:
        raise InputError(f"{path}: the model has no nodes")
    for tensor in model.graph.initializer:
        if tensor.ByteSize() > _LARGEST_SHAPE_DATA:
            tensor.ClearField("raw_data")
            tensor.ClearField("float_data")
    return onnx.inliner.inline_local_functions(model) if model.functions else model


def symbolic_sizes(model: Model) -> list[str]:
    dims = (dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim)
    return list(dict.fromkeys(dim.dim_param for dim in dims if dim.dim_param))


class Graph:
    def __init__(self, model: Model, sizes: Mapping[str, int], path: Path) -> None:
        sized = onnx.ModelProto()
        sized.CopyFrom(model)
        for value in [*sized.graph.input, *sized.graph.value_info, *sized.graph.output]:
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_param in sizes:
                    dim.dim_value = sizes[dim.dim_param]
        try:
            graph = onnx.shape_inference.infer_shapes(sized, data_prop=True).graph
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise InputError(f"{path}: its shapes cannot be inferred: {error}") from error

        self.nodes = list(graph.node)
        self._outputs = {value.name for value in graph.output}
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._tensors = {x.name: (x.data_type, list(x.dims)) for x in graph.initializer}
        for value in [*graph.input, *graph.value_info, *graph.output]:
            kind = value.type.tensor_type
            dims = [d.dim_value if d.HasField("dim_value") else -1 for d in kind.shape.dim]
            if kind.HasField("shape"):
                self._tensors.setdefault(value.name, (kind.elem_type, dims))
        self._readers: dict[str, list[Node]] = defaultdict(list)
        self._images: set[str] = set()
        for node in self.nodes:
            self._note(node)

    def _note(self, node: Node) -> None:
        for name in node.input:
            self._readers[name].append(node)
        if node.op_type == "Constant" and "value" in attributes_of(node):
            self._constants[node.output[0]] = attributes_of(node)["value"]
        if node.op_type in _MAKE_IMAGES:
            self._images |= {*node.input[:1], *node.output}
        elif node.op_type not in _MOVE_AXES:
            ranks = {self._rank(name) for name in node.input if name in self._images}
            self._images |= {name for name in node.output if self._rank(name) in ranks}

    def _rank(self, name: str) -> int:
        return len(self._tensors[name][1]) if name in self._tensors else -1

    def shape(self, name: str) -> list[int]:
        dims = self._tensors[name][1] if name in self._tensors else [-1]
        if any(dim < 0 for dim in dims):
            raise LeftOutError("the shape of an input could not be inferred")
        return list(dims)

    def dtype(self, name: str) -> str:
        self.shape(name)
        word = onnx.TensorProto.DataType.Name(self._tensors[name][0])
        if word not in _TYPES:
            raise LeftOutError(f"its type is {word}")
        return _TYPES[word]

    def is_floating(self, name: str) -> bool:
        self.shape(name)
        word = onnx.TensorProto.DataType.Name(self._tensors[name][0])
        return "FLOAT" in word or word == "DOUBLE"

    def integers(self, name: str) -> list[int]:
        if name not in self._constants or self._constants[name].external_data:
            raise LeftOutError("its axes are not constant")
        return [int(x) for x in onnx.numpy_helper.to_array(self._constants[name]).ravel()]

    def is_image(self, name: str) -> bool:
        """Whether its axes are N, C and spatial ones, and so move with the layout."""
        return name in self._images and 3 <= self._rank(name) <= 5

    def readers(self, name: str) -> list[Node]:
        """Empty for an output of the model, which has to be kept as it is."""
        return [] if name in self._outputs else self._readers[name]

    def is_used(self, name: str) -> bool:
        return bool(name) and (name in self._outputs or bool(self._readers[name]))


def attributes_of(node: Node) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in values.items()}
