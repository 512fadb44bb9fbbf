"""The corpora that the workflow knows by name, and their downloads."""
