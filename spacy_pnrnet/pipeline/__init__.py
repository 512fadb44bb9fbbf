"""The glue between the network and spaCy."""
