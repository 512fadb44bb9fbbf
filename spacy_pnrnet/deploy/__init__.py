"""A trained pipeline at work: tagging collections, and running on ONNX Runtime."""
