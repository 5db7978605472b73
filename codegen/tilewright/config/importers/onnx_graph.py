"""An ONNX model with its shapes inferred. Needs the onnx package."""

import contextlib
import math
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError, Message

from tilewright.config.importers.workload import LeftOutError
from tilewright.errors import InputError, reading
from tilewright.text import printable

Node = Any
Model = Any

STANDARD_DOMAINS = ("", "ai.onnx")
LARGEST_MODEL = 2 << 30  # Protocol Buffers' own limit.

_TYPES = {"FLOAT": "fp32", "FLOAT16": "fp16", "BFLOAT16": "bf16", "INT8": "int8"}
_TYPE_NAMES = {number: name for name, number in onnx.TensorProto.DataType.items()}
_LARGEST_SHAPE_DATA = 256  # Elements. Anything larger is a weight, of which only the shape matters.
_MAKE_IMAGES = (
    "Conv",
    "ConvTranspose",
    "MaxPool",
    "AveragePool",
    "GlobalMaxPool",
    "GlobalAveragePool",
)
_MOVE_AXES = ("Transpose", "Reshape", "MatMul", "Einsum")
_KEEP_VALUES = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze")
# What onnx raises from C++ for a model that breaks its rules.
_REFUSALS = (
    *(onnx.shape_inference.InferenceError, onnx.checker.ValidationError),
    *(RuntimeError, ValueError, IndexError),
)


def _first_line(error: Exception) -> str:
    return printable(str(error).strip().partition("\n")[0][:200])


def _has_only_text(message: Any) -> bool:  # noqa: ANN401
    """Protocol Buffers give bytes for a name that is not UTF-8."""
    for field, value in message.ListFields():
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) and field.name != "doc_string":
            for each in [value] if isinstance(value, str | bytes | Message) else value:
                if not isinstance(each, str) and (
                    isinstance(each, bytes) or not _has_only_text(each)
                ):
                    return False
    return True


def load_model(path: Path) -> Model:
    with reading(path):
        if not stat.S_ISREG(path.stat().st_mode) or path.stat().st_size > LARGEST_MODEL:
            raise InputError(
                f"{path}: a model must be a file of at most {LARGEST_MODEL >> 30} GiB; save larger "
                "weights as external data, which is not read"
            )
        content = path.read_bytes()
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise InputError(f"{path}: this is not an ONNX model, or it is cut off") from error
    if not model.graph.node:
        raise InputError(f"{path}: the model has no nodes")
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > _LARGEST_SHAPE_DATA:
            for field in ("raw_data", "float_data", "int32_data"):
                tensor.ClearField(field)
    if not _has_only_text(model):
        raise InputError(f"{path}: the model is damaged: a name in it is not UTF-8")
    try:
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
    except _REFUSALS as error:
        raise InputError(f"{path}: its functions are not valid: {_first_line(error)}") from error
    _name_open_sizes(model.graph)
    return model


def _open_sizes(values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Exporters leave a size open with a name, with nothing, or with -1."""
    for value in values:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if not dim.HasField("dim_value") or dim.dim_value < 0:
                yield dim.dim_param or f"{value.name}.{axis}", dim


def _name_open_sizes(graph: Any) -> None:  # noqa: ANN401
    for name, dim in _open_sizes([*graph.input, *graph.value_info, *graph.output]):
        dim.dim_param = name


def symbolic_sizes(model: Model) -> list[str]:
    """An input that has an initializer is a weight, whose shape is known."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = (value for value in model.graph.input if value.name not in weights)
    return list(dict.fromkeys(name for name, _ in _open_sizes(inputs)))


def _names_read_by(node: Node) -> Iterator[str]:
    """The body of an If or a Loop may read any tensor around it."""
    yield from node.input
    for attribute in node.attribute:
        for body in [attribute.g, *attribute.graphs]:
            yield from (value.name for value in body.output)
            for inner in body.node:
                yield from _names_read_by(inner)


class Graph:
    def __init__(self, model: Model, sizes: Mapping[str, int], path: Path) -> None:
        sized = onnx.ModelProto()
        sized.CopyFrom(model)
        values = [*sized.graph.input, *sized.graph.value_info, *sized.graph.output]
        for name, dim in _open_sizes(values):
            if name in sizes:
                dim.dim_value = sizes[name]
        try:
            graph = onnx.shape_inference.infer_shapes(sized, data_prop=True).graph
        except _REFUSALS as error:
            cause = _first_line(error)
            raise InputError(f"{path}: its shapes cannot be inferred: {cause}") from error

        self._rules = onnx.checker.C.CheckerContext()
        self._rules.ir_version = min(model.ir_version, onnx.IR_VERSION)
        self._rules.opset_imports = {
            "" if each.domain in STANDARD_DOMAINS else each.domain: max(min(each.version, 9999), 0)
            for each in model.opset_import
        }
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
        for name in _names_read_by(node):
            self._readers[name].append(node)
        if node.op_type == "Constant" and node.output and node.attribute:
            self._constants[node.output[0]] = _tensor_in(node.attribute[0])
        if node.op_type in _KEEP_VALUES and node.input and node.input[0] in self._constants:
            self._constants |= dict.fromkeys(node.output, self._constants[node.input[0]])
        if node.op_type in _MAKE_IMAGES:
            self._images |= {*node.input[:1], *node.output}
        elif node.op_type not in _MOVE_AXES:
            ranks = {self._rank(name) for name in node.input if name in self._images}
            self._images |= {name for name in node.output if self._rank(name) in ranks}

    def _rank(self, name: str) -> int:
        return len(self._tensors[name][1]) if name in self._tensors else -1

    def check(self, node: Node) -> None:
        """That its inputs and attributes are those of its operator, in the model's opset."""
        plain = onnx.NodeProto()
        plain.CopyFrom(node)
        plain.domain = ""
        try:
            onnx.checker.check_node(plain, self._rules)
        except _REFUSALS as error:
            raise LeftOutError(f"it is not valid ONNX: {_first_line(error)}") from error

    def has_shape(self, name: str) -> bool:
        return name in self._tensors and all(dim >= 0 for dim in self._tensors[name][1])

    def shape(self, name: str) -> list[int]:
        if not self.has_shape(name):
            raise LeftOutError("the shape of an input could not be inferred")
        return list(self._tensors[name][1])

    def dtype(self, name: str, in_place_of_floats: str | None) -> str:
        word = _TYPE_NAMES.get(self._tensors[name][0], "unknown")
        if in_place_of_floats and ("FLOAT" in word or word == "DOUBLE"):
            return in_place_of_floats
        if word not in _TYPES:
            raise LeftOutError(f"its type is {word}")
        return _TYPES[word]

    def integers(self, name: str) -> list[int]:
        tensor = self._constants.get(name)
        if tensor is None or tensor.data_location == tensor.EXTERNAL:
            raise LeftOutError("its axes are not a constant in the model's own file")
        if _TYPE_NAMES.get(tensor.data_type) in ("INT32", "INT64"):
            with contextlib.suppress(ValueError):
                return [int(x) for x in onnx.numpy_helper.to_array(tensor).ravel()]
        raise LeftOutError("its axes are not a list of whole numbers")

    def is_image(self, name: str) -> bool:
        """Whether its axes are N, C and spatial ones, and so move with the layout."""
        return name in self._images and 3 <= self._rank(name) <= 5

    def readers(self, name: str) -> list[Node]:
        """Empty for an output of the model, which has to be kept as it is."""
        return [] if name in self._outputs else self._readers[name]

    def is_used(self, name: str) -> bool:
        return bool(name) and (name in self._outputs or bool(self._readers[name]))


def _tensor_in(attribute: Any) -> Any:  # noqa: ANN401
    """The value of a Constant. From opset 12 on, integers may also be given bare."""
    if attribute.name not in ("value_int", "value_ints"):
        return attribute.t
    numbers = attribute.ints if attribute.name == "value_ints" else [attribute.i]
    return onnx.helper.make_tensor("", onnx.TensorProto.INT64, [len(numbers)], numbers)


def attributes_of(node: Node) -> dict[str, Any]:
    own = (each for each in node.attribute if each.type and not each.ref_attr_name)
    values = {each.name: onnx.helper.get_attribute_value(each) for each in own}
    return {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in values.items()}
