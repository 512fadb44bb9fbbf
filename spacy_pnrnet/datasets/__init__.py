"""The corpora that are known by name, and their downloads."""
