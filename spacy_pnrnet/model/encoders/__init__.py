"""What gives the network a vector for each word: a transformer, its ONNX export, or a CNN."""
