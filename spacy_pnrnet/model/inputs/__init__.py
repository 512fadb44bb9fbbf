"""What the network reads: each Doc's words, windows and features."""
