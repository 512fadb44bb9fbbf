"""The formats that `predict` writes. The command line imports this, so it needs nothing."""

from enum import StrEnum


class Format(StrEnum):
    JSONL = "jsonl"
    SPACY = "spacy"
    PARQUET = "parquet"
