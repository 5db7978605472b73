"""Arrays whose axes are N, C and one to three spatial ones."""

from collections.abc import Sequence

from tilewright.errors import InputError

PerAxis = int | str | Sequence[int]


def spatial_rank(shape: Sequence[int]) -> int:
    if not 3 <= len(shape) <= 5:
        raise InputError(
            f"expected the axes N, C and one to three spatial ones, not shape {tuple(shape)}"
        )
    return len(shape) - 2


def layout_of(shape: Sequence[int], strides: Sequence[int]) -> str:
    """Channels last if channels lie closer together than the pixels of a row."""
    letters = "dhw"[-spatial_rank(shape) :]
    spatial = zip(shape[2:], strides[2:], strict=True)
    # PyTorch 2.11 cannot compile min with a default.
    pixel_step = min([step for length, step in spatial if length > 1] or [strides[-1]])
    is_last = shape[1] > 1 and 0 < strides[1] < pixel_step
    return f"n{letters}c" if is_last else f"nc{letters}"
