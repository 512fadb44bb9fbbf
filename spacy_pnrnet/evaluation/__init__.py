"""Scores on character offsets."""
