"""Opens up nn.MultiheadAttention, which Dynamo keeps whole, so that its linear layers show."""

import inspect
import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional

from tilewright.torch.backend.fused import laid_out
from tilewright.torch.backend.graph import Node, example, order_in_memory, value_of

_RARE = (
    "bias_k",
    "bias_v",
    "add_zero_attn",
    "key_padding_mask",
    "need_weights",
    "attn_mask",
    "use_separate_proj_weight",
    "static_k",
    "static_v",
    "is_causal",
)


def _plain_self_attention(node: Node) -> Mapping[str, Any] | None:
    """Its arguments, if it has a batch, no mask and no dropout, and only its output is read."""
    if node.target is not functional.multi_head_attention_forward:
        return None
    bound = inspect.signature(node.target).bind(*node.args, **node.kwargs)
    bound.apply_defaults()
    given, users = bound.arguments, [x for x in node.users if x.users]
    x = value_of(given["query"])
    if x is None or x.dim() != 3 or not (x.is_cpu or x.is_cuda):
        return None
    is_self = given["query"] is given["key"] is given["value"]
    is_plain = not any(given[name] for name in _RARE) and isinstance(given["num_heads"], int)
    has_dropout = given["training"] and given["dropout_p"] != 0
    is_output_read = [(x.target, x.args[1:]) for x in users] == [(operator.getitem, (0,))]
    is_ordinary = is_output_read and value_of(users[0]) is not None
    return given if is_self and is_plain and is_ordinary and not has_dropout else None


def _expand(graph: Any, node: Node, given: Mapping[str, Any], output: Node) -> Node:
    def call(function: Any, *arguments: Any) -> Node:
        made = graph.call_function(function, arguments)
        value = function(*torch.fx.node.map_arg(arguments, example))
        made.meta = {**node.meta, "example_value": value}
        return made

    # The batch goes first, as the model most likely has it.
    x = call(torch.transpose, given["query"], 0, 1)
    packed = call(functional.linear, x, given["in_proj_weight"], given["in_proj_bias"])
    heads = call(torch.unflatten, packed, 2, (3, given["num_heads"], -1))
    parts = call(torch.unbind, call(torch.permute, heads, (2, 0, 3, 1, 4)))
    q, k, v = (call(operator.getitem, parts, number) for number in range(3))
    mixed = call(functional.scaled_dot_product_attention, q, k, v)
    merged = call(torch.flatten, call(torch.transpose, mixed, 1, 2), 2)
    y = call(functional.linear, merged, given["out_proj_weight"], given["out_proj_bias"])
    result = graph.call_function(
        laid_out, (call(torch.transpose, y, 0, 1), order_in_memory(output))
    )
    result.meta = dict(output.meta)
    return result


def expand_attention(graph: Any) -> None:
    for node in list(graph.nodes):
        if not (given := _plain_self_attention(node)):
            continue
        (output,) = (x for x in node.users if x.users)
        y = example(output)
        # The modes of that point in the graph show in the result.
        autocast = torch.autocast(y.device.type, y.dtype, enabled=y.dtype.itemsize == 2)
        with (
            graph.inserting_before(node),
            y.fake_mode,
            torch.set_grad_enabled(y.requires_grad),
            autocast,
        ):
            output.replace_all_uses_with(_expand(graph, node, given, output))
        for each in [*node.users, node]:
            graph.erase_node(each)
