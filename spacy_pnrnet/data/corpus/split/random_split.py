"""Random splits by document. Near-duplicates, and the documents of one group, stay together."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ....errors import InputError
from ....util.digests import DIGEST_BYTES, text_digest
from ...records.record import Record
from .near_copies import find_originals, is_long

Split = dict[str, list[Record]]

_PART_SHARE = 0.1
# A smaller set says too little about variation between documents to get a confidence interval.
FEWEST_IN_PART = 6
# Largest shares of the gold mentions: all held-out data, one block of it, one in a forced split.
_MOST_HELD_OUT, _LARGEST_BLOCK, _LARGEST_FORCED_BLOCK = 1 / 4, 1 / 8, 1 / 3
# For dev and test together, if the documents are alike in size.
FEWEST_DOCUMENTS = round(2 * FEWEST_IN_PART / _MOST_HELD_OUT)


@dataclass(frozen=True)
class Block:
    """Records that must go in the same set."""

    members: tuple[int, ...]  # their indices
    place: float  # from 0 to 1: a hash of the first record's text or group
    gold: int  # mentions in complete gold
    documents: int  # with such mentions, counting near-duplicates once


def is_complete_gold(record: Record) -> bool:
    return record.annotations is not None and not record.skipped and record.coverage.can_score


def find_blocks(records: Sequence[Record], group_by: str | None, data: Path) -> list[Block]:
    """The blocks that have complete gold, sorted by `place`. Other records always go to train."""
    from scipy.cluster.hierarchy import DisjointSet

    indices = [i for i, r in enumerate(records) if r.annotations is not None and not r.skipped]
    originals = find_originals([records[i].text for i in indices])
    original = {i: indices[first] for i, first in zip(indices, originals, strict=True)}
    group = {i: _group_of(records[i], group_by, data) for i in indices}
    joined, firsts = DisjointSet(indices), dict[str, int]()
    for i in indices:
        joined.merge(i, firsts.setdefault(group[i], i))
        # A short stock text, such as "No complaints.", must not merge different groups.
        if group_by is None or is_long(records[i].text):
            joined.merge(i, original[i])
    blocks = []
    for members in map(sorted, joined.subsets()):
        if complete := [i for i in members if is_complete_gold(records[i])]:
            place = int.from_bytes(text_digest(group[members[0]])) / 256**DIGEST_BYTES
            gold = sum(len(records[i].spans) for i in complete)
            documents = len({original[i] for i in complete if records[i].annotations})
            blocks.append(Block(tuple(members), place, gold, documents))
    return sorted(blocks, key=lambda block: block.place)


def draw_parts(blocks: Sequence[Block], parts: Sequence[str]) -> dict[str, list[Block]] | None:
    """Held-out sets large enough to score that leave enough to train on, or else None."""
    total = sum(block.gold for block in blocks)
    small = [block for block in blocks if block.gold <= _LARGEST_BLOCK * total]
    drawn = _take_ends(small, parts, FEWEST_IN_PART)
    if any(_count_documents(part) < FEWEST_IN_PART for part in drawn.values()):
        return None
    while _count_gold(list(chain(*drawn.values()))) > _MOST_HELD_OUT * total:
        spare = [part for part in drawn.values() if _count_documents(part[:-1]) >= FEWEST_IN_PART]
        if not spare:
            return None
        max(spare, key=_count_gold).pop()
    return drawn


def force_parts(
    blocks: Sequence[Block], parts: Sequence[str], group_by: str | None, data: Path
) -> dict[str, list[Block]]:
    """Held-out sets from a corpus of any size, as long as every set can have some gold."""
    with_gold = [block for block in blocks if block.gold]
    _require_blocks(blocks, len(parts) + 1, "a split needs", group_by, data)
    most = _LARGEST_FORCED_BLOCK * _count_gold(blocks)
    most = max(most, sorted(block.gold for block in with_gold)[len(parts) - 1])
    drawn = _take_ends([block for block in blocks if block.gold <= most], parts, 1)
    leaves_none = _count_gold(list(chain(*drawn.values()))) == _count_gold(blocks)
    if leaves_none or not all(map(_count_gold, drawn.values())):
        return {part: [with_gold[0 if part == "dev" else -1]] for part in parts}
    return drawn


def _take_ends(
    blocks: Sequence[Block], parts: Sequence[str], fewest: int
) -> dict[str, list[Block]]:
    """Dev takes blocks with `place` up to 0.1 and test from 0.9, each from its end inwards.

    So a document stays in its set when others are added or corrected, whatever the training seed.
    A set that is too small borrows the nearest blocks, which more data can only return to train.
    """
    drawn: dict[str, list[Block]] = {}
    for part in parts:
        end, taken = (0 if part == "dev" else 1), set(chain(*drawn.values()))
        drawn[part], documents = [], 0
        for block in reversed(blocks) if end else blocks:
            if block in taken or (abs(block.place - end) > _PART_SHARE and documents >= fewest):
                break
            drawn[part].append(block)
            documents += block.documents
    return drawn


def divide(records: Sequence[Record], drawn: Mapping[str, Sequence[Block]]) -> Split:
    part_of = {i: part for part, blocks in drawn.items() for b in blocks for i in b.members}
    split: Split = {part: [] for part in ("train", *drawn)}
    for index, record in enumerate(records):
        split[part_of.get(index, "train")].append(record)
    return split


def draw_folds(
    records: Sequence[Record], count: int, group_by: str | None, data: Path
) -> list[Split]:
    """Cross-validation folds, each a "train" and a "test", with about equal gold in the tests.

    Each fully annotated record is in one test set. Partial gold trains, unless its block is tested.
    `data` is named in errors.
    """
    if count < 2:
        raise InputError(f"--folds must be at least 2, not {count}.")
    blocks = find_blocks(records, group_by, data)
    _require_blocks(blocks, count, f"--folds {count} needs", group_by, data)
    folds: list[list[Block]] = [[] for _ in range(count)]
    gold = [0] * count
    for number, block in enumerate(sorted(blocks, key=lambda block: -block.gold)):
        chosen = min(range(count), key=gold.__getitem__) if block.gold else number % count
        folds[chosen].append(block)
        gold[chosen] += block.gold
    splits = [divide(records, {"test": fold}) for fold in folds]
    return [split | {"test": list(filter(is_complete_gold, split["test"]))} for split in splits]


def _require_blocks(
    blocks: Sequence[Block], needed: int, who: str, group_by: str | None, data: Path
) -> None:
    if (found := sum(block.gold > 0 for block in blocks)) < needed:
        unit = f"values of {group_by!r}" if group_by else "distinct documents"
        raise InputError(
            f"{data}: {who} {needed} {unit} with spans, and found {found}. Only complete gold "
            "counts, and near-copies count as one."
        )


def _count_gold(blocks: Sequence[Block]) -> int:
    return sum(block.gold for block in blocks)


def _count_documents(blocks: Sequence[Block]) -> int:
    return sum(block.documents for block in blocks)


def _group_of(record: Record, field: str | None, data: Path) -> str:
    if field is None:
        return record.text
    inner = (record.fields.get(key) for key in ("meta", "metadata"))
    holders = (holder for holder in (*inner, record.fields) if isinstance(holder, Mapping))
    fields = {key: value for holder in holders for key, value in holder.items()}
    if field == "folder" and field not in fields:
        # Relative to the input, which may be moved or exported again under another name.
        return Path(os.path.relpath(record.path.parent, data)).as_posix()
    if field not in fields:
        names = ", ".join(map(str, [*fields, "folder"]))
        raise record.error(f"it has no field {field!r} to group by. It has: {names}.")
    return str(fields[field])
