"""What an export holds, and the manifest that tells of it."""

import functools
import json
from dataclasses import dataclass
from typing import Any

from tilewright import __version__
from tilewright.deploy.results import Option
from tilewright.deploy.selection import Listing, is_generic, spares
from tilewright.ops.kernel import Kernel
from tilewright.results.report import rounded
from tilewright.targets import Target

GENERATOR = "tilewright"
MANIFEST_FORMAT = 1


@dataclass(frozen=True)
class Library:
    target: Target
    listings: list[Listing]
    device: str | None = None  # None if nothing was measured.
    within: float | None = None

    @property
    def is_tuned(self) -> bool:
        return self.device is not None

    @functools.cached_property
    def catalogue(self) -> list[Listing]:
        """The listings and their spares, in the order of their problems' texts."""
        every = [*self.listings, *spares(self.listings, self.target)]
        return sorted(every, key=lambda listing: listing.result.problem.text)

    @functools.cached_property
    def kernels(self) -> dict[str, Kernel]:
        """In the order of their names, and without the generic ones."""
        options = (x for listing in self.catalogue for x in (listing.own, listing.any_size) if x)
        named = {x.kernel.name: x.kernel for x in options if not is_generic(x.kernel)}
        return dict(sorted(named.items()))


def _rounded(microseconds: float | None) -> float | None:
    """As `report --yaml` does, so that a store and its config give the same manifest."""
    return microseconds and rounded(microseconds)


def _measurement(option: Option) -> dict[str, Any]:
    times = {"time_us": _rounded(option.time_us), "floor_us": _rounded(option.floor_us)}
    return {"kernel": option.kernel.name, **times}


def described(listing: Listing) -> dict[str, Any]:
    result = listing.result
    return {
        "id": result.id,
        "problem": result.problem.text,
        "count": result.count,
        **_measurement(listing.own),
        "best_time_us": _rounded(result.options[0].time_us),
        "any_size": _measurement(listing.any_size) if listing.any_size else None,
    }


def manifest_of(library: Library) -> str:
    options = (x for listing in library.listings for x in (listing.own, listing.any_size))
    measured = {option.kernel.name for option in options if option and option.time_us}
    manifest = {
        "generator": GENERATOR,
        "version": __version__,
        "format": MANIFEST_FORMAT,
        "target": str(library.target),
        "device": library.device,
        "untuned": not library.is_tuned,
        "within": library.within,
        "kernels": [
            {"name": name, "op": kernel.op, **kernel.entry, "untuned": name not in measured}
            for name, kernel in library.kernels.items()
        ],
        "problems": [described(listing) for listing in library.listings],
        "spares": [described(listing) for listing in library.catalogue if listing.rank],
    }
    return json.dumps(manifest, indent=2) + "\n"
