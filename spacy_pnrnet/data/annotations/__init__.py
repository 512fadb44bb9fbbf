"""Mentions on a Doc, with their attributes, and which labels the Doc was annotated for."""
