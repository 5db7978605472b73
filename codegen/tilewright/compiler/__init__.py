"""Rendering kernels, and compiling them."""
