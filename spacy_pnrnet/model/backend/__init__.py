"""PyTorch plumbing: devices, matrix products and the optimizer."""
