"""Reads other programs' files as configs: ONNX models, MIOpen logs and Composable Kernel's JSON."""
