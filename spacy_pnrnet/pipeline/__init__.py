"""The spaCy components, a file each, and their factories."""
