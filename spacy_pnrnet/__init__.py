"""Nested named entity recognition for spaCy: `nlp.add_pipe("pnrnet")`."""
