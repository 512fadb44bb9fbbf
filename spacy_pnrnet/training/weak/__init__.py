"""Weak supervision: pseudo-labels from term lists and models, and data augmentation."""
