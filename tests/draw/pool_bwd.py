"""The backward pass takes the problems of the forward one."""

from draw.pool import draw

__all__ = ["draw"]
