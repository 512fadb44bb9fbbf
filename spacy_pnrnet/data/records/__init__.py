"""Records (a text and its annotations, as read from a file) and helpers for reading and writing."""
