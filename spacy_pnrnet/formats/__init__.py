"""A file for each format, reader beside writer."""
