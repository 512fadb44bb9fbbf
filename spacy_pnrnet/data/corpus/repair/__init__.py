"""Checking and repairing annotations, and merging several annotators' work."""
