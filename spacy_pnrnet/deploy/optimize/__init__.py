"""Exporting a pipeline to ONNX Runtime, and comparing the result with the original."""
