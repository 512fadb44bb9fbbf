"""Helpers that know nothing of NER: files, digests, progress, printing and threads."""
