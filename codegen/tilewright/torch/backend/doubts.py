"""The calls that we can do, but expect PyTorch to do faster."""

from collections.abc import Callable, Iterable, Sequence

import torch

from tilewright.ops.kernel import Kernel
from tilewright.targets import Target
from tilewright.torch.backend.graph import Node, are_equal, example, name_of
from tilewright.torch.backend.heads import Head

_CALLS_TO_A_SOFTMAX = 4  # Room for a scale, a mask, a cast and a dropout.


def _is_near_softmax(node: Node, neighbours: Callable[[Node], Iterable[Node]]) -> bool:
    reached = {node}
    for _ in range(_CALLS_TO_A_SOFTMAX + 1):
        reached = {each for x in reached for each in neighbours(x)}
        if any(name_of(x) == "softmax" for x in reached):
            return True
    return False


def _is_attention(node: Node, head: Head) -> bool:
    if head.op != "matmul" or example(head.operands[1]).dim() < 3:
        return False
    return _is_near_softmax(node, lambda x: x.users) or _is_near_softmax(
        node, lambda x: x.all_input_nodes[:1]
    )


def _may_use_tf32(head: Head) -> bool:
    if head.is_gemm:
        return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")
    return not torch.version.hip and torch.backends.cudnn.conv.fp32_precision == "tf32"


def _cpu_multiplies(dtype: object) -> bool:
    """In 16 bits, where our kernels widen every type to fp32."""
    if dtype == torch.bfloat16:
        return bool(torch.cpu._is_avx512_bf16_supported())
    return bool(dtype == torch.float16 and torch.cpu._is_amx_fp16_supported())


def _nvidia_is_faster(kernel: Kernel, target: Target) -> bool:
    """Our portable kernel takes 1.25 times the time of theirs, but for groups and odd channels."""
    if target.platform != "cuda" or kernel.algorithm != "implicit":
        return False
    keys = kernel.problem.settings
    return keys["op"] == "gemm" or (keys["groups"] == "1" and int(keys["channels"]) % 8 == 0)


def doubt_of_kernels(kernels: Sequence[Kernel], target: Target, has_steps: bool) -> str | None:
    """The forward one comes first. `has_steps` says whether a kernel of Inductor's is saved."""
    if slow := [x.problem.op for x in kernels if x.algorithm == "generic"]:
        return f"only the slow generic kernel takes its {slow[0]}"
    if not has_steps and _nvidia_is_faster(kernels[0], target):
        return "nothing is fused, and NVIDIA's kernel beats our portable one"
    return None


def doubt_of(node: Node, head: Head) -> str | None:
    y = example(node)
    if head.op == "pool":
        is_mean = head.options[0] == "avg" and are_equal(y.shape[2:], [1] * (y.dim() - 2))
        return "Inductor fuses the gradient of a mean" if is_mean and y.requires_grad else None
    if y.is_cuda and y.dtype == torch.float32 and _may_use_tf32(head):
        return "PyTorch may use TF32, and we never do"
    if y.is_cpu and _cpu_multiplies(y.dtype):
        return "PyTorch multiplies in 16 bits on this processor, and we widen to fp32"
    return "Inductor may fuse it with its softmax" if _is_attention(node, head) else None
