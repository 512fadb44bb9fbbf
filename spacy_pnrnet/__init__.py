"""Nested named entity recognition for spaCy: `nlp.add_pipe("pnrnet")`."""

from .mentions import find_parents

__all__ = ["find_parents"]
