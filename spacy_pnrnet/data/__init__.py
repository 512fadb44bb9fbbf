"""Text and annotations, from files to Docs and back. Nothing here needs PyTorch."""
