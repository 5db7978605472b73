"""Tilewright: a code-generating tile engine."""

__version__ = "0.1.0"
