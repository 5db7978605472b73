"""Follows a head through the calls that its epilogue can do."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from tilewright.ops.problem import MAX_STEPS
from tilewright.torch.backend.fused import INTO_WEIGHTS, Link
from tilewright.torch.backend.graph import Effects, Node, example, name_of, nodes_in
from tilewright.torch.backend.heads import Head
from tilewright.torch.backend.links import Tail, link_of


@dataclass
class Chain:
    head: Head
    nodes: list[Node]  # The head's, and then one for each link but for the head's own bias.
    links: list[Link] = field(default_factory=list)
    ending: str = ""  # Why the next call is not fused, if it is of a kind that can be.

    @property
    def inputs(self) -> list[Node]:
        return nodes_in((self.head.operands, self.links))

    @property
    def steps(self) -> list[str]:
        return _steps(self.links)


def _steps(links: Sequence[Link]) -> list[str]:
    return [link[0] for link in links if link[0] != "permute"]


def _has_free_gradient(steps: Sequence[str]) -> bool:
    """Whether the backward pass can do without the sums, which it would have to compute again."""
    left = list(steps[:-1] if steps[-1:] == ["relu"] else steps)
    while left and left[0] in INTO_WEIGHTS:
        del left[0]
    return all(step in ("bias", "add", "alpha") for step in left)


def _obstacle(chain: Chain, node: Node, link: Link, effects: Effects, pure: Container[Node]) -> str:
    steps, inputs = _steps([*chain.links, link]), [*chain.inputs, *nodes_in(link)]
    if len(steps) + steps.count("batch_norm") > MAX_STEPS:
        return f"an epilogue has at most {MAX_STEPS} steps"
    if example(node).requires_grad and not _has_free_gradient(steps):
        return "the backward pass needs its input"
    if effects.is_reshaped([node, *inputs]):
        return "a tensor is reshaped in place"
    if node.meta.get("custom") != chain.nodes[0].meta.get("custom"):
        return "it has another stream or annotation"
    # The whole chain runs where its last node stood.
    if effects.may_change(chain.inputs, chain.nodes[-1], node, pure):
        return "an input or a mode may change before it"
    return ""


def follow(
    node: Node, head: Head, effects: Effects, pure: Container[Node], claimed: Container[Node]
) -> Chain:
    """`pure` are nodes that change nothing, and `claimed` those of other chains."""
    chain = Chain(head, [node], [] if head.bias is None else [("bias", head.bias)])
    tail = Tail(node, example(node).dim() - 1 if head.is_gemm else 1)
    while head.op != "pool" and len(tail.node.users) == 1:
        (user,) = tail.node.users
        if user in claimed or not (link := link_of(user, tail)):
            break
        if cause := _obstacle(chain, user, link, effects, pure):
            chain.ending = "" if link[0] == "permute" else f"not {name_of(user)}, because {cause}"
            break
        chain.nodes.append(user)
        chain.links.append(link)
        axis = link[1].index(tail.filter_axis) if link[0] == "permute" else tail.filter_axis
        tail = Tail(user, axis)
    while chain.links and chain.links[-1][0] == "permute":
        del chain.links[-1], chain.nodes[-1]
    return chain
