"""Train, dev and test: ready-made in a user's folder, or drawn by document."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..formats.options import Options
from ..formats.record import Record
from ..formats.sources import list_files
from .convert import load_records

PARTS = ("train", "dev", "test")
Split = dict[str, list[Record]]

_PART_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "testb"), "test"),
}
_HELD_OUT_SHARE = 0.1
# Not the training seed: runs with different seeds must be scored on the same documents.
_SEED = 0


def find_parts(folder: Path) -> dict[str, list[Path]]:
    """The entries named after one part, such as dev/ or eng.testa. Empty if none is train."""
    parts = defaultdict(list)
    for entry in sorted(folder.glob("[!.]*")):
        words = re.findall("[a-z]+", entry.name.lower())
        named = {_PART_OF_WORD[word] for word in words if word in _PART_OF_WORD}
        if len(named) == 1:
            parts[named.pop()].append(entry)
    return dict(parts) if "train" in parts else {}


def load_parts(folder: Path, parts: Mapping[str, Sequence[Path]], options: Options) -> Split:
    """Read each part. The folder's other files are reported with train."""
    split = {part: load_records(paths, options) for part, paths in parts.items()}
    used = {file for paths in parts.values() for path in paths for file in list_files(path)}
    split["train"] += [
        Record(path=file, name="the whole file", skipped="a file outside train, dev and test")
        for file in list_files(folder)
        if file not in used
    ]
    return split


def split_data(data: Path, options: Options, group_by: str | None = None) -> Split:
    """Use ready-made parts, and draw any that is missing from train."""
    parts = find_parts(data)
    split = load_parts(data, parts, options) if parts else {"train": load_records([data], options)}
    missing = [part for part in PARTS if part not in split]
    if missing:
        split.update(_draw(data, split["train"], missing, group_by))
    return {part: split[part] for part in PARTS}


def _draw(data: Path, records: list[Record], parts: list[str], group_by: str | None) -> Split:
    """A tenth of the annotated documents for each part, in whole groups, and the rest for train."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for place, record in enumerate(records):
        if record.annotations is not None and not record.skipped:
            groups[_group_of(record, group_by)].append(place)
    with_gold = [key for key in groups if any(records[i].annotations for i in groups[key])]
    if len(with_gold) <= len(parts):
        unit = f"values of {group_by!r}" if group_by else "distinct documents"
        raise InputError(
            f"{data}: a split needs {len(parts) + 1} {unit} with spans, and found {len(with_gold)}."
        )
    shuffle = random.Random(_SEED).sample
    # Each part starts with a group that has gold.
    firsts = shuffle(sorted(with_gold), len(parts) + 1)
    rest = shuffle(sorted(groups.keys() - set(firsts)), len(groups) - len(firsts))
    wanted = _HELD_OUT_SHARE * sum(map(len, groups.values()))
    part_of: dict[int, str] = {}
    for part, first in zip(parts, firsts, strict=False):
        places = list(groups[first])
        while rest and len(places) < wanted:
            places += groups[rest.pop()]
        part_of.update(dict.fromkeys(places, part))
    return {
        part: [record for i, record in enumerate(records) if part_of.get(i, "train") == part]
        for part in ("train", *parts)
    }


def _group_of(record: Record, field: str | None) -> str:
    if field is None:
        return " ".join(record.text.split())
    if field == "folder" and field not in record.fields:
        return str(record.path.parent)
    if field not in record.fields:
        names = ", ".join(map(str, [*record.fields, "folder"]))
        raise record.error(f"it has no field {field!r} to group by. It has: {names}.")
    return str(record.fields[field])
