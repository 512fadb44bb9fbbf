"""What the network predicts and learns: its spans on a Doc, and the gold as targets."""
