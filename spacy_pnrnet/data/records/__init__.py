"""A record is one text as a file holds it. Every reader and writer builds on these modules."""
