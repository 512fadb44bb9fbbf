"""A hidden JSON file beside each shard, which records how the shard was written."""

import json
from pathlib import Path
from typing import NamedTuple, Self


class Receipt(NamedTuple):
    digest: str  # of the shard, to detect later edits
    skipped: int  # bad records
    lost: dict[str, int]  # counts of what the output format could not hold

    @classmethod
    def of(cls, shard: Path) -> Self | None:
        path = receipt_path(shard)
        return cls(**json.loads(path.read_bytes())) if path.exists() else None


def receipt_path(shard: Path) -> Path:
    return shard.with_name(f".{shard.name}.json")
