"""Some of NVIDIA's chips multiply fp64 as fast as fp32, and in far fewer instructions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tilewright.ops.conv.base import ConvKernel
from tilewright.ops.kernel import advice, knob, rule
from tilewright.targets import Target

WIDE_ATOM = "DTYPE | TW_WIDE_ATOM"
FAST_FP64_CHIPS = ("sm_80", "sm_90")


def has_fast_fp64(product: str) -> bool:
    """Other cards with such a chip, like the H800, have nearly none."""
    return bool(re.search(r"\b(H100|H200|GH200)\b", product))


@dataclass(frozen=True, eq=False)
class MaySumInFp64(ConvKernel):
    sum_bits: int = knob("64 multiplies and sums fp32 in fp64, on NVIDIA's matrix cores.", guess=32)

    @rule
    def sums_have_an_instruction(self, target: Target) -> Iterator[str]:
        has_fp64 = self.dtype == "fp32" and target.is_nvidia
        if self.sum_bits != 32 and not (self.sum_bits == 64 and has_fp64):
            yield f"sum_bits is {self.sum_bits}, but must be 32 or, for fp32 on NVIDIA, 64"

    @advice
    def fp64_is_fast(self, target: Target) -> Iterator[str]:
        if self.sum_bits == 64 and target.chip not in FAST_FP64_CHIPS:
            yield f"{target.chip} multiplies fp64 more slowly than fp32"
