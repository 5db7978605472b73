"""What Dynamo's graph says of its nodes: their values, and what may change them."""

import inspect
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch._subclasses import FakeTensor

from tilewright.torch.layers import TorchTensor

Node = Any
_Result = TypeVar("_Result")

_HARMLESS = ("_log_api_usage_once", "_assert", "_assert_async", "_assert_scalar", "_check")
_NORMS = ("batch_norm", "instance_norm")


def is_frozen() -> bool:
    """Whether Inductor will take the weights for constants, and fold what is made of them."""
    return bool(torch._inductor.config.freezing and not torch.is_grad_enabled())


def value_of(node: object) -> TorchTensor | None:
    """The fake tensor that Dynamo computed, if the node is of an ordinary tensor."""
    given: Node = node
    value: TorchTensor = (
        given.meta.get("example_value") if isinstance(node, torch.fx.Node) else None
    )
    is_ordinary = type(value) is FakeTensor and value.layout == torch.strided
    return value if is_ordinary and not value.is_nested else None


def example(node: Node) -> TorchTensor:
    """For a node that is known to be a tensor's."""
    return node.meta["example_value"]


def example_size(size: Any) -> int | None:
    """What a symbolic size is in this call, without a guard. None if it depends on data."""
    return size if isinstance(size, int) else size.node.hint


def are_equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two shapes are, whatever their symbols stand for."""
    is_known = torch.fx.experimental.symbolic_shapes.statically_known_true  # Dynamo imported it.
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(is_known(a == b) for a, b in pairs)


def order_in_memory(node: Node) -> tuple[int, ...]:
    """The axes of its packed tensor, from the outermost. One of length 1 has its outer's stride."""
    x = example(node)
    keys = [
        (-(example_size(step) or 0), example_size(n) == 1)
        for n, step in zip(x.shape, x.stride(), strict=True)
    ]
    return tuple(sorted(range(x.dim()), key=keys.__getitem__))


def nodes_in(arguments: object) -> list[Node]:
    found: list[Node] = []
    torch.fx.node.map_arg(arguments, found.append)
    return found


def name_of(node: Node) -> str:
    """That of the function or method that it calls."""
    return node.target if isinstance(node.target, str) else getattr(node.target, "__name__", "")


def layer_of(node: Node) -> str:
    """The path of the innermost module that made the node, or else the node's own name."""
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
    words = re.findall(r"\w+", re.sub(r"^\w+\[.*?\]", "", paths[-1])) if paths else []
    return ".".join(word for word in words if word != "_modules") or str(node.name)


def read_call(node: Node, reader: Callable[..., _Result]) -> _Result | None:
    """Calls `reader` with the node's arguments. None if it has no such parameters, as for `out`."""
    try:
        inspect.signature(reader).bind(*node.args, **node.kwargs)
    except TypeError:
        return None
    return reader(*node.args, **node.kwargs)


def _memory_of(nodes: Iterable[Node]) -> Iterator[int]:
    values = (value_of(node) for node in nodes)
    return (x.untyped_storage()._cdata for x in values if x is not None)


def _reshapes_in_place(node: Node) -> bool:
    packet: Any = getattr(torch.ops.aten, name_of(node), None) if node.op != "placeholder" else None
    overloads = packet.overloads() if isinstance(packet, torch._ops.OpOverloadPacket) else []
    return any(torch.Tag.inplace_view in getattr(packet, each).tags for each in overloads)


class Effects:
    """Which tensors of a graph are changed in place, and where."""

    def __init__(self, graph: Any) -> None:
        self._nodes = list(graph.nodes)
        self._positions = {node: number for number, node in enumerate(self._nodes)}
        # Dynamo ran the whole graph on its fake tensors, so their versions count every change.
        tensors = (x for x in self._nodes if value_of(x) is not None)
        self._written = {
            *_memory_of(x for x in tensors if example(x).is_inference() or example(x)._version)
        }
        self._reshaped = {*_memory_of(filter(_reshapes_in_place, self._nodes))}

    def is_reshaped(self, nodes: Iterable[Node]) -> bool:
        """Whether, as by `t_`, the example of one has lost the shape that the node gave it."""
        return not self._reshaped.isdisjoint(_memory_of(nodes))

    def are_constant(self, nodes: Sequence[Node]) -> bool:
        """Whether they are tensors that the graph is given, and never changes."""
        are_given = all(x.op == "placeholder" and value_of(x) is not None for x in nodes)
        # These update their running statistics without counting a version.
        is_updated = any(name_of(user).endswith(_NORMS) for x in nodes for user in x.users)
        return are_given and not is_updated and self._written.isdisjoint(_memory_of(nodes))

    def may_change(
        self, nodes: Iterable[Node], first: Node, last: Node, pure: Container[Node]
    ) -> bool:
        """Whether reading these at `last` may differ from reading them at `first`."""
        at_risk = self._written.intersection(_memory_of(nodes))
        for node in self._nodes[self._positions[first] + 1 : self._positions[last]]:
            if node in pure or node.op in ("placeholder", "get_attr") or name_of(node) in _HARMLESS:
                continue
            # One without a value is there for its effect, such as a switch of autocast.
            if node.meta.get("example_value") is None:
                return True
            if not at_risk.isdisjoint(_memory_of(node.all_input_nodes)):
                return True
        return False
