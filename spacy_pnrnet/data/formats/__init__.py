"""Detecting a file's format, and calling its reader or writer."""
