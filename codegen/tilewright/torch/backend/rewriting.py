"""Puts our groups in the place of their nodes."""

from collections.abc import Iterator
from typing import Any

import torch

from tilewright.torch.backend import fused
from tilewright.torch.backend.attention import expand_attention
from tilewright.torch.backend.graph import Node, is_frozen, nodes_in, order_in_memory
from tilewright.torch.backend.normalizing import restate_batch_norm
from tilewright.torch.backend.survey import Group, Survey
from tilewright.torch.backend.vectors import gather_vectors

GraphModule = Any


def _graph_modules(module: GraphModule) -> Iterator[GraphModule]:
    """It, and its regions of torch.utils.checkpoint."""
    yield module
    for node in module.graph.nodes:
        if node.target is torch.ops.higher_order.tag_activation_checkpoint:
            yield from _graph_modules(module.get_submodule(node.args[0].target))


def surveys_of(module: GraphModule) -> list[Survey]:
    surveys = []
    for each in dict.fromkeys(_graph_modules(module)):
        expand_attention(each.graph)
        each.recompile()
        surveys.append(Survey(each.graph))
    return surveys


def _direct_inputs(survey: Survey, group: Group, results: set[Node], pure: Any) -> set[Node]:
    """The results of other groups that it can read in our layout, not in PyTorch's."""
    # A GEMM's problem follows the strides of its operands.
    as_given = {x for chain in group.chains if chain.head.is_gemm for x in chain.head.operands}
    ours = results.intersection(nodes_in(group.argument)) - as_given
    return {x for x in ours if not survey.effects.may_change([x], x, group.last, pure)}


def rewrite(survey: Survey) -> None:
    """Every node that stays sees the strides that it saw before."""
    graph, groups, pure = survey.graph, {x.last: x for x in survey.groups}, survey.pure
    direct = {last: _direct_inputs(survey, x, set(groups), pure) for last, x in groups.items()}
    in_our_layout: dict[Node, Node] = {}
    in_pytorchs: dict[Node, Node] = {}
    for last in [node for node in graph.nodes if node in groups]:
        group = groups[last]
        renamed = in_pytorchs | {x: in_our_layout[x] for x in direct[last]}
        argument = torch.fx.node.map_arg(group.argument, lambda x, new=renamed: new.get(x, x))
        with graph.inserting_before(last):
            ours = graph.call_function(group.function, (argument,))
            theirs = graph.call_function(fused.laid_out, (ours, order_in_memory(last)))
        ours.meta, theirs.meta = dict(last.meta), dict(last.meta)
        in_our_layout[last], in_pytorchs[last] = ours, theirs
        last.replace_all_uses_with(theirs)
        for node in reversed(group.nodes):
            graph.erase_node(node)
    for last, node in in_pytorchs.items():
        if node.users and groups[last].chains[0].head.op.startswith("conv"):
            restate_batch_norm(graph, node, in_our_layout[last], survey.effects)
        if not node.users:
            graph.erase_node(node)
    if not is_frozen():
        gather_vectors(graph, list(in_our_layout.values()), survey.effects)
    graph.lint()
    graph.owning_module.recompile()
