"""A faster copy of a pipeline: ONNX, pruning, and the comparison that it must pass."""
