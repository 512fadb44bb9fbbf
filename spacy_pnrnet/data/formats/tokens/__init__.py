"""Formats that give positions in tokens, such as CoNLL."""
