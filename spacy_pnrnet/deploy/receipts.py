"""Beside each shard, a hidden note of how it was written."""

import json
from pathlib import Path
from typing import NamedTuple, Self


class Receipt(NamedTuple):
    digest: str  # of the shard, by which a correction in place shows
    skipped: int  # bad records
    lost: dict[str, int]  # what its format cannot hold

    @classmethod
    def of(cls, shard: Path) -> Self | None:
        path = receipt_path(shard)
        return cls(**json.loads(path.read_bytes())) if path.exists() else None


def receipt_path(shard: Path) -> Path:
    return shard.with_name(f".{shard.name}.json")
