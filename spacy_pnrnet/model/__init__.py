"""From Docs to tensors and back, and the network's Thinc wrapper."""
