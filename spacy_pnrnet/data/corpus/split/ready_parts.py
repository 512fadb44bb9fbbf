"""Detects whether a folder already holds a train, dev and test split."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from ....errors import InputError
from ....util.digests import text_digest
from ...formats.reading import choose_kinds, detect_gold_kind, read
from ...records.conversion_report import REPORT_SUFFIX
from ...records.options import Options
from ...records.record import Record
from ...records.sources import list_sources

Parts = dict[str, list[Path]]

_PART_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testing", "testb"), "test"),
}
_FILLERS = {"set", "data", "dataset", "split"}


def find_parts(folder: Path) -> Parts:
    """Entries by the set that they name, such as dev/ or eng.testa. Empty without a train set."""
    parts = _group_by_part(_list_entries(folder))
    return parts if "train" in parts else {}


def choose_parts(folder: Path, options: Options) -> Parts:
    """The user's own split, if the folder holds one. Raises rather than leave any gold out.

    A name alone proves nothing: staff_training.ann is one document among others.
    """
    entries = _list_entries(folder)
    named = [entry for entry in entries if _read_name(entry)]
    readable = [e for e in named if _may_hold_gold(e, options)]
    if not readable:
        return {}
    # A train folder may hold unlabelled text, for a term list or a teacher to label.
    texts = [e for e in named if e.is_dir() and _read_name(e) == ("train", ())]
    parts = _group_by_part(sorted({*readable, *texts}))
    inside = list(chain(*parts.values()))
    stray = _find_other_gold([e for e in entries if e not in inside], inside, options)
    if stray is None:
        return parts if "train" in parts else {}

    deliberate = _group_by_part(entry for entry in inside if _is_deliberate(entry, parts))
    collections = [entry for entry in inside if not _is_one_document(entry, options)]
    if (
        len(deliberate) > 1
        or len(_group_by_part(collections)) > 1
        or any(_is_deliberate(entry, parts) for entry in collections)
    ):
        found = "; ".join(f"{part}: {paths[0].name}" for part, paths in parts.items())
        raise InputError(
            f"{folder}: some names suggest a ready-made split ({found}), but {stray.path} holds "
            "gold that is in no part. If it is a split, name or move each file with gold into "
            "train, dev or test. If it is not, move everything into one folder called train."
        )
    return {}


def _list_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.glob("[!.]*") if not entry.name.endswith(REPORT_SUFFIX))


def _read_name(entry: Path) -> tuple[str, tuple[str, ...]] | None:
    """The one set that the entry's name refers to, and its other words, ignoring extensions."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", entry.name).lower()
    pieces = [re.findall("[a-z]+", piece) for piece in spaced.split(".")]
    named = {_PART_OF_WORD[word] for word in chain(*pieces) if word in _PART_OF_WORD}
    if len(named) != 1:
        return None
    last = max(i for i, words in enumerate(pieces) if _PART_OF_WORD.keys() & words)
    words = chain(*pieces[: last + 1])
    return named.pop(), tuple(w for w in words if w not in _PART_OF_WORD and w not in _FILLERS)


def _group_by_part(entries: Iterable[Path]) -> Parts:
    parts = defaultdict(list)
    for entry in entries:
        if name := _read_name(entry):
            parts[name[0]].append(entry)
    return dict(parts)


def _is_deliberate(entry: Path, parts: Mapping[str, Sequence[Path]]) -> bool:
    """Whether the name is only a set's, or pairs with another, as eng.train with eng.testa."""
    own, words = _read_name(entry) or ("", ())
    others = ((part, path) for part in parts.keys() - {own} for path in parts[part])
    return not words or any(_read_name(path) == (part, words) for part, path in others)


def _may_hold_gold(entry: Path, options: Options) -> bool:
    return bool(choose_kinds(list_sources([entry], options.encoding), options, detect_gold_kind))


def _is_one_document(entry: Path, options: Options) -> bool:
    return entry.is_file() and len(list(islice(_read_gold([entry], options), 2))) < 2


def _find_other_gold(
    outside: Sequence[Path], inside: Sequence[Path], options: Options
) -> Record | None:
    """The first gold record outside the split, ignoring duplicates such as an all.jsonl holds."""
    known = None
    for record in _read_gold(outside, options):
        if record.annotations:
            if known is None:
                known = {text_digest(each.text) for each in _read_gold(inside, options)}
            if text_digest(record.text) not in known:
                return record
    return None


def _read_gold(entries: Iterable[Path], options: Options) -> Iterator[Record]:
    for entry in entries:
        with suppress(InputError):  # Plain text, an ontology or a licence.
            yield from (record for record in read([entry], options) if not record.skipped)
