"""Nested named entity recognition for spaCy: `nlp.add_pipe("pnrnet")`."""

from .nesting import find_parents

__all__ = ["find_parents"]
