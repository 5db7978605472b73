"""Turns results into a C library: gathers them, selects kernels, and writes the sources."""
