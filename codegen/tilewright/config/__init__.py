"""Configs: reading YAML, and expanding it into problems and kernels."""
