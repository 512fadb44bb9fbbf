"""Baselines, and measurements of speed and memory."""
