"""Tagging whole collections: one file or shards, in processes or on Ray."""
