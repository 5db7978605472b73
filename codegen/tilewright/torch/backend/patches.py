"""The first layer of a vision transformer, as a pointwise convolution.

Its few channels fill no vector. But its windows do not overlap, so one copy of the image makes
their taps into channels.
"""

import math
from collections.abc import Sequence

from tilewright.torch.convolution.description import Product
from tilewright.torch.layers import TorchTensor

_CHANNELS_OF_A_VECTOR = 8
_FEWEST_TERMS = 128  # Shorter sums have kernels of their own, which need no copy.


def embeds_patches(product: Product, w: TorchTensor) -> bool:
    is_dense = product.op == "conv" and product.groups == 1 and {*product.dilation} == {1}
    if not is_dense or any((*product.pad_left, *product.pad_right)):
        return False
    _, channels, *window = w.shape
    is_long = channels < _CHANNELS_OF_A_VECTOR and channels * math.prod(window) >= _FEWEST_TERMS
    return bool(is_long and window == [*product.stride])


def _with_taps_as_channels(x: TorchTensor, window: Sequence[int]) -> TorchTensor:
    for axis, taps in reversed([*enumerate(window, 2)]):
        patches = x.shape[axis] // taps
        x = x.narrow(axis, 0, patches * taps).unflatten(axis, (patches, taps))
    by_patch = x.permute(0, *range(2, x.dim(), 2), *range(3, x.dim(), 2), 1)
    return by_patch.flatten(1 + len(window)).movedim(-1, 1)


def as_pointwise(
    product: Product, x: TorchTensor, w: TorchTensor
) -> tuple[Product, TorchTensor, TorchTensor]:
    window = product.stride
    pointwise = product._replace(stride=[1] * len(window))
    return pointwise, _with_taps_as_channels(x, window), _with_taps_as_channels(w, window)
