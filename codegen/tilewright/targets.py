"""What each target is. The facts stand in runtime/targets.json, which CMake reads too."""

import json
from dataclasses import dataclass
from typing import Any

from tilewright.errors import InputError
from tilewright.resources import ROOT

TABLE: dict[str, Any] = json.loads((ROOT / "runtime/targets.json").read_bytes())
GPU_PLATFORMS = ("cuda", "hip")
LARGEST_GPU_BLOCK = 1024
MOST_STACK_BYTES = 2**20  # That a task may take on the CPU.
SIMDS = 4  # Of a compute unit, on every chip. Each has its own registers, and holds whole waves.
NARROWEST_WAVE, WIDEST_WAVE = 32, 64  # A header serves chips of either.


def chips_of(platform: str) -> list[str]:
    owners = GPU_PLATFORMS if platform == "sim" else (platform,)
    return [name for name, chip in TABLE["chips"].items() if chip["platform"] in owners]


def split_target(text: str) -> tuple[str, str]:
    """The platform and the chip of a name such as `hip:gfx942`. The chip may be empty."""
    platform, _, chip = text.strip().lower().partition(":")
    if platform not in TABLE["platforms"]:
        raise InputError(f"unknown target '{text}'; choose from {', '.join(TABLE['platforms'])}")
    if chip and chip not in chips_of(platform):
        raise InputError(
            f"{platform} has no chip '{chip}'; choose from {', '.join(chips_of(platform))}"
        )
    return platform, chip


@dataclass(frozen=True)
class Target:
    platform: str
    chip: str

    @classmethod
    def named(cls, text: str) -> "Target":
        """Without a chip in the name, the platform's default one. It looks at no device."""
        platform, chip = split_target(text)
        return cls(platform, chip or TABLE["platforms"][platform]["default_chip"])

    def __str__(self) -> str:
        return f"{self.platform}:{self.chip}"

    @property
    def is_cooperative(self) -> bool:
        """Whether a block's threads run together, with barriers, shuffles and shared memory."""
        return self.platform != "cpu"

    @property
    def is_timed(self) -> bool:
        return self.platform != "sim"

    @property
    def wave(self) -> int:
        return int(TABLE["chips"][self.chip].get("wave", 1))

    @property
    def shared_bytes(self) -> int:
        return int(TABLE["chips"][self.chip].get("shared_bytes", 0))

    @property
    def compute_units(self) -> int:
        """Of the chip's usual large card. Guesses follow this, and so are the same on any card."""
        return int(TABLE["chips"][self.chip].get("compute_units", 1))

    @property
    def full_grid(self) -> int:
        """Blocks that leave next to no compute unit idle."""
        return self.compute_units - self.compute_units // 32

    @property
    def threads_to_fill(self) -> int:
        """About as many as the chip runs at once. With far fewer, too few loads are in flight."""
        return 2048 * self.full_grid

    @property
    def matrix(self) -> str:
        """The chip's matrix instructions, as runtime/tile/arch/matrix.h names them."""
        return str(TABLE["chips"][self.chip].get("matrix", "NO_MATRIX"))

    @property
    def is_cdna(self) -> bool:
        return self.matrix.startswith("MFMA")

    @property
    def is_nvidia(self) -> bool:
        return self.matrix == "MMA"

    @property
    def dies(self) -> int:
        """That blocks are dealt out to in turn, each with a cache of its own."""
        return int(TABLE["chips"][self.chip].get("dies", 1))

    @property
    def block_registers(self) -> int:
        """The most that the threads of a block can have together."""
        unit = next(each for each in TABLE["unit_sizes"] if self.chip in each["chips"])
        return SIMDS * self.wave * int(unit["registers"])

    def widest_vector(self, element_bytes: int) -> int:
        """In elements. A GPU loads 16 bytes; the CPU widens every type to lanes of fp32."""
        if self.is_cooperative:
            return 16 // element_bytes
        return int(TABLE["chips"][self.chip]["lanes"])
