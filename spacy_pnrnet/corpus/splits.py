"""Train, dev and test: ready-made in a user's folder, or drawn by document."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..digests import DIGEST_BYTES, text_digest
from ..errors import InputError
from ..records.conversion_report import REPORT_SUFFIX
from ..records.options import Options
from ..records.record import Record
from ..records.sources import list_files
from .records import Data, load_data, load_gold_or_texts, load_records, name_of

PARTS = ("train", "dev", "test")
Split = dict[str, list[Record]]

_PART_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "testb"), "test"),
}
_HELD_OUT_SHARE = 0.1
# A tenth of fewer would choose and score little better than chance, and be missed in training.
FEWEST_MENTIONS_TO_SPLIT = 1000
NO_SCORE = (
    "No trustworthy score exists: with under 1,000 mentions in complete gold, all of it trained. "
    "For a score, annotate some other documents fully and run `spacy pnrnet evaluate`."
)


def find_parts(folder: Path) -> dict[str, list[Path]]:
    """The entries named after one part, such as dev/ or eng.testa. Empty if none is train."""
    parts = defaultdict(list)
    for entry in sorted(folder.glob("[!.]*")):
        words = re.findall("[a-z]+", entry.name.lower())
        named = {_PART_OF_WORD[word] for word in words if word in _PART_OF_WORD}
        if len(named) == 1 and not entry.name.endswith(REPORT_SUFFIX):
            parts[named.pop()].append(entry)
    return dict(parts) if "train" in parts else {}


def load_parts(folder: Path, parts: Mapping[str, Sequence[Path]], options: Options) -> Split:
    """Read each part. The folder's other files are reported with train."""
    split = {part: load_records(paths, _options_of(part, options)) for part, paths in parts.items()}
    used = {file for paths in parts.values() for path in paths for file in list_files(path)}
    split["train"] += [
        Record(path=file, skipped="a file outside train, dev and test")
        for file in list_files(folder)
        if file not in used and not file.name.endswith(REPORT_SUFFIX)
    ]
    return split


def _options_of(part: str, options: Options) -> Options:
    """What the user holds out is taken to be complete gold."""
    return options if part == "train" else replace(options, partial=False)


def split_data(
    data: Data,
    options: Options,
    group_by: str | None = None,
    dev: Data | None = None,
    *,
    hold_out: bool = False,
    has_labeller: bool = False,
) -> Split:
    """Use ready-made parts, and draw any that is missing from train's complete gold.

    None is drawn with `dev`, or from little gold unless `hold_out` asks for it. With
    `has_labeller`, a term list or a teacher will label the data, so it may be plain text.
    """
    source = name_of(data)
    parts = find_parts(source)
    load = load_gold_or_texts if has_labeller else load_data
    split = load_parts(source, parts, options) if parts else {"train": load(data, options)}
    if dev is not None:
        if "dev" in split:
            raise InputError(f"{source}: it has a dev part of its own, so --dev is one too many.")
        split["dev"] = load_data(dev, _options_of("dev", options))
    missing = [part for part in PARTS if part not in split and dev is None]
    complete = sum(len(record.annotations or ()) for record in split["train"] if _can_score(record))
    is_weak = has_labeller or any(r.coverage.partial for r in split["train"])
    if missing and (
        complete >= FEWEST_MENTIONS_TO_SPLIT or (hold_out and (complete or not is_weak))
    ):
        split.update(_draw(source, split["train"], missing, group_by))
    return {part: split[part] for part in PARTS if part in split}


def _can_score(record: Record) -> bool:
    return record.annotations is not None and not record.skipped and record.coverage.can_score


def _draw(data: Path, records: list[Record], parts: list[str], group_by: str | None) -> Split:
    """About a tenth of the annotated documents for each part, in whole groups.

    A digest puts each group between 0 and 1. Dev takes the lowest tenth and test the highest, so a
    document keeps its part whatever is added or corrected, and whatever the training seed.
    """
    places = [
        None if r.annotations is None or r.skipped else _place(_group_of(r, group_by, data))
        for r in records
    ]
    # Partial gold trains, unless its group is held out.
    scored = {place for place, r in zip(places, records, strict=True) if _can_score(r)}
    places = [place if place in scored else None for place in places]
    with_gold = sorted(
        {p for p, r in zip(places, records, strict=True) if p is not None and r.annotations}
    )
    if len(with_gold) <= len(parts):
        unit = f"values of {group_by!r}" if group_by else "distinct documents"
        raise InputError(
            f"{data}: a split needs {len(parts) + 1} {unit} with spans, and found {len(with_gold)}."
        )
    # A part with no gold of its own borrows the nearest, which more data can only return to train.
    dev_until = max(_HELD_OUT_SHARE, with_gold[0]) if "dev" in parts else -1
    test_from = min(1 - _HELD_OUT_SHARE, with_gold[-1]) if "test" in parts else 2
    if not any(dev_until < place < test_from for place in with_gold):
        dev_until = with_gold[0] if "dev" in parts else -1
        test_from = with_gold[-1] if "test" in parts else 2

    def part_of(place: float | None) -> str:
        if place is None or dev_until < place < test_from:
            return "train"
        return "dev" if place <= dev_until else "test"

    pairs = list(zip(map(part_of, places), records, strict=True))
    return {part: [record for own, record in pairs if own == part] for part in ("train", *parts)}


def _place(group: str) -> float:
    return int.from_bytes(text_digest(group)) / 256**DIGEST_BYTES


def _group_of(record: Record, field: str | None, data: Path) -> str:
    if field is None:
        return record.text
    inner = (record.fields.get(key) for key in ("meta", "metadata"))
    holders = (holder for holder in (*inner, record.fields) if isinstance(holder, Mapping))
    fields = {key: value for holder in holders for key, value in holder.items()}
    if field == "folder" and field not in fields:
        # From the input, which may be moved or exported again under another name.
        return Path(os.path.relpath(record.path.parent, data)).as_posix()
    if field not in fields:
        names = ", ".join(map(str, [*fields, "folder"]))
        raise record.error(f"it has no field {field!r} to group by. It has: {names}.")
    return str(fields[field])
