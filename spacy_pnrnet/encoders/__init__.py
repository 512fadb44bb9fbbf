"""What gives each word its vector: the piecewise encoder, over a transformer or ONNX."""
