"""Thinc's side of the network: features, the shim, gold as tensors, and the optimizer."""
