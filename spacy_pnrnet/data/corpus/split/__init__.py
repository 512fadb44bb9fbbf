"""Splitting a corpus into train, dev and test sets."""
