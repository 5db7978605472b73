"""Decides which calls of a graph become ours."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from tilewright.arrays.libraries import Place, torch_place
from tilewright.arrays.plans import store_path
from tilewright.errors import InputError
from tilewright.ops.conv.steps import BY_ELEMENT
from tilewright.ops.problem import Problem
from tilewright.torch.backend import fused
from tilewright.torch.backend.chains import Chain, follow
from tilewright.torch.backend.doubts import doubt_of, doubt_of_kernels
from tilewright.torch.backend.graph import (
    Effects,
    Node,
    example,
    example_size,
    is_frozen,
    name_of,
    nodes_in,
    read_call,
    value_of,
)
from tilewright.torch.backend.heads import Head, head_of, is_head
from tilewright.torch.layers import TorchTensor, may_have_tangents
from tilewright.torch.rehearsal import problems_of
from tilewright.tune.choice import Choice, choose_all

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
_VECTOR_BYTES = 16  # A view that starts off these gets the generic kernel on a GPU.


class Group(NamedTuple):
    """What one node will stand for: a chain, or several and their concatenation."""

    chains: list[Chain]
    last: Node
    function: Callable[[Any], TorchTensor]
    argument: Any  # With nodes for its tensors.
    place: Place
    problems: list[Problem]  # Of both passes, at the sizes of this call.

    @property
    def nodes(self) -> list[Node]:
        """Each comes after those that it reads."""
        return list(dict.fromkeys([*(x for chain in self.chains for x in chain.nodes), self.last]))


def _hollow(x: TorchTensor, size_of: Callable[[Any], int | None]) -> TorchTensor:
    shape, strides = [*map(size_of, x.shape)], [*map(size_of, x.stride())]
    if None in shape or None in strides:
        raise InputError("a size depends on the data")
    if 0 in shape:
        raise InputError("a tensor is empty")
    twin = torch.empty_strided(shape, strides, dtype=x.dtype, device="meta")
    return twin.requires_grad_(x.requires_grad)


def problems_at(
    function: Callable[[Any], Any], argument: Any, last: Node, size_of: Callable[[Any], int | None]
) -> list[Problem]:
    """Of a group, given the value of each symbolic size. Raises InputError if one is not valid."""
    tensors = [x for x in nodes_in(argument) if value_of(x) is not None]
    y, *given = (_hollow(example(x), size_of) for x in (last, *tensors))

    def rehearsed(*hollow: TorchTensor) -> TorchTensor:
        twins = dict(zip(tensors, hollow, strict=True))
        # The only other nodes are a batch norm's eps, whose value shapes nothing.
        return function(torch.fx.node.map_arg(argument, lambda x: twins.get(x, 0.0)))

    with torch.inference_mode(False), torch.set_grad_enabled(y.requires_grad):
        return problems_of(rehearsed, given, torch_place(example(last)))


def _group(chains: list[Chain], last: Node, function: Callable[[Any], Any], argument: Any) -> Group:
    problems = problems_at(function, argument, last, example_size)
    return Group(chains, last, function, argument, torch_place(example(last)), problems)


def _is_transformed(graph: Any) -> bool:
    entries = ("increment_nesting", "dual_level")
    is_entered = any(name_of(x).endswith(entries) for x in graph.nodes if x.op == "call_function")
    return is_entered or torch._C._are_functorch_transforms_active() or may_have_tangents()


def _concatenated(tensors: Any, dim: Any = 0) -> list[Node] | None:
    """The parts, if they are joined along the channels."""
    first = value_of(tensors[0]) if isinstance(tensors, list | tuple) else None
    return list(tensors) if first is not None and dim in (1, 1 - first.dim()) else None


def _can_write_a_slice(chain: Chain, whole: TorchTensor) -> bool:
    part, words = example(chain.nodes[-1]), {link[0] for link in chain.links}
    width = part.shape[1]
    is_aligned = isinstance(width, int) and width * part.dtype.itemsize % _VECTOR_BYTES == 0
    is_plain = not chain.head.is_gemm and words.isdisjoint(("permute", *BY_ELEMENT))
    return is_aligned and is_plain and part.dtype == whole.dtype and len(chain.nodes[-1].users) == 1


class Survey:
    def __init__(self, graph: Any) -> None:
        self.graph, self.effects = graph, Effects(graph)
        self.left: dict[Node, str] = {}  # The calls of our kinds that Inductor gets, and why.
        self.choices: dict[tuple[Place, Problem], Choice] = {}
        self._heads = dict(self._fit_heads())
        self.groups = self._with_fast_kernels(list(self._chains()), self.left)
        for whole in self._with_fast_kernels(list(self._concatenations()), {}):
            parts = {chain.nodes[-1] for chain in whole.chains}
            self.groups = [*(x for x in self.groups if x.last not in parts), whole]

    @property
    def pure(self) -> Container[Node]:
        """Nodes that change no tensor that another group reads."""
        return {*self._heads, *(node for group in self.groups for node in group.nodes)}

    def _fit_head(self, node: Node) -> Head:
        head = head_of(node)
        if (dtype := example(node).dtype) not in _DTYPES:
            raise InputError(f"its type is {dtype}")
        if self.effects.is_reshaped([node, *node.all_input_nodes]):
            raise InputError("a tensor is reshaped in place")
        if doubt := doubt_of(node, head):
            raise InputError(doubt)
        return head

    def _fit_heads(self) -> Iterator[tuple[Node, Head]]:
        is_transformed = _is_transformed(self.graph)
        for node in filter(is_head, self.graph.nodes):
            if is_transformed:
                self.left[node] = "the graph has forward-mode autograd or a transform of torch.func"
                continue
            try:
                yield node, self._fit_head(node)
            except InputError as error:
                self.left[node] = str(error)

    def _recipe(self, chain: Chain, convolved_ranks: Container[int]) -> tuple[Any, ...]:
        head, y = chain.head, example(chain.nodes[-1])
        # Frozen weights are scaled once. Otherwise that is a pass over them in every call, which
        # pays only if it spares the backward pass the sums.
        scales_weights = y.requires_grad or is_frozen()
        settings = (y.dtype, y.dim() in convolved_ranks, scales_weights)
        return (*fused.Recipe(head.op, head.operands, head.options, chain.links, *settings),)

    def _chains(self) -> Iterator[Group]:
        claimed: set[Node] = set()
        ranks = {example(x).dim() for x, head in self._heads.items() if head.op.startswith("conv")}
        for node, head in self._heads.items():
            chain = follow(node, head, self.effects, self._heads, claimed)
            try:
                yield _group([chain], chain.nodes[-1], fused.computed, self._recipe(chain, ranks))
                claimed.update(chain.nodes)
            except InputError as error:
                self.left[node] = str(error)

    def _concatenations(self) -> Iterator[Group]:
        by_result, pure = {group.last: group for group in self.groups}, self.pure
        for node in self.graph.nodes:
            is_cat = node.target in (torch.cat, torch.concat) and value_of(node) is not None
            if not is_cat or example(node).requires_grad or self.effects.is_reshaped([node]):
                continue
            given = read_call(node, _concatenated) or []
            parts = [by_result[x] for x in dict.fromkeys(given) if x in by_result]
            chains = [part.chains[0] for part in parts]
            if len(parts) != len(given) or all(x.head.op == "pool" for x in chains):
                continue
            if all(
                _can_write_a_slice(chain, example(node))
                and chain.nodes[-1].meta.get("custom") == node.meta.get("custom")
                and not self.effects.may_change(chain.inputs, chain.nodes[-1], node, pure)
                for chain in chains
            ):
                yield _group(chains, node, fused.concatenated, [x.argument for x in parts])

    def _with_fast_kernels(self, groups: Sequence[Group], left: dict[Node, str]) -> list[Group]:
        self.choose(groups)
        kept = []
        for group in groups:
            kernels = [self.choices[group.place, x].kernel for x in group.problems]
            has_steps = len(group.chains) > 1 or group.chains[0].steps not in ([], ["bias"])
            if doubt := doubt_of_kernels(kernels, group.place.target, has_steps):
                left[group.nodes[0]] = doubt
            else:
                kept.append(group)
        return kept

    def choose(self, groups: Sequence[Group]) -> None:
        """Looks up the kernels of these, as the store is now."""
        for place in {group.place for group in groups}:
            own = list(dict.fromkeys(p for x in groups if x.place == place for p in x.problems))
            choices = choose_all(own, place.target, place.product, store_path())
            self.choices |= {(place, x): choice for x, choice in zip(own, choices, strict=True)}
