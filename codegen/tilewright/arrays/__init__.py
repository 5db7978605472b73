"""Operators as functions of NumPy arrays and PyTorch tensors."""
