"""The records of an input, ready to be Docs: offsets resolved, repaired, and annotators merged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from tqdm import tqdm

from ...errors import InputError
from ..formats.general.docbin import read_docs
from ..formats.general.parquet import name_classes
from ..formats.reading import read, read_items
from ..formats.texts import read_texts
from ..records.item import Item
from ..records.offsets import resolve_offsets
from ..records.options import Empty, Options
from ..records.record import Record, RecordError, bad_record
from .repair.annotations import repair
from .repair.annotators import merge_annotators
from .repair.source_coverage import name_sources
from .repair.span_details import note_missing_ids, settle_details
from .repair.unreviewed import settle_predictions

# A file, folder or archive, or Docs, or plain texts, or rows such as a `datasets.Dataset` has.
Data = str | Path | Iterable[Doc] | Iterable[str] | Iterable[dict[str, Any]]
DOCS = Path("<docs>")

_MOST_FAULTS_SHOWN = 200
# Above either limit, an export's empty texts may well be unopened rather than free of entities.
_MANY_EMPTY_SHARE, _MANY_EMPTY_AT_END = 0.25, 10


def list_data(data: Any, tag_names: object) -> list[Any]:
    """The items of data that is not a path. A Dataset's classes get its names for them."""
    if isinstance(data, Mapping):
        raise InputError(f"The data has the parts {', '.join(map(str, data))}. Pass one of them.")
    features = None if tag_names else getattr(data, "features", None)
    described = features.to_dict() if features else None
    return [name_classes(each, described) for each in data]


def load_data(data: Data, options: Options) -> list[Record]:
    if isinstance(data, str | Path):
        return load_records([Path(data)], options)
    docs = list_data(data, options.tag_names)
    if docs and all(isinstance(row, dict) for row in docs):
        items = [Item(DOCS, f"row {number}", row) for number, row in enumerate(docs, start=1)]
        return _prepare(read_items(items, options), options)
    for number, doc in enumerate(docs, start=1):
        if not isinstance(doc, Doc):
            is_text = isinstance(doc, str)
            advice = " Plain text trains only with `terms` or `teacher`." if is_text else ""
            raise InputError(
                f"Gold is a path or Docs, and item {number} is of type {type(doc).__name__}: "
                f"{doc!r:.40}. `read` makes Docs of a file.{advice}"
            )
    return _prepare(read_docs(DOCS, docs, options), options)


def load_gold_or_texts(data: Data, options: Options) -> list[Record]:
    """For training with a term list or a teacher. Data with no spans at all is unlabelled text."""
    if isinstance(data, str | Path):
        texts = _read_if_plain(Path(data), options)
    else:
        given = list_data(data, options.tag_names)
        data, texts = given, None
        if given and all(isinstance(text, str) for text in given):
            texts = [Record(path=DOCS, name=f"text {n}", text=t) for n, t in enumerate(given, 1)]
    if texts is not None:
        return name_sources(_settle_texts(texts, options))
    records = load_data(data, options)
    if any(record.annotations for record in records):
        return records
    return [replace(record, annotations=None) for record in records]


def _read_if_plain(path: Path, options: Options) -> list[Record] | None:
    """The path's texts, or None if it has gold, or nested lists that may be unrecognised gold."""
    with suppress(InputError):
        if any(record.annotations for record in read([path], options)):
            return None
    texts = []
    for record in read_texts(path, options):
        lists = (value for value in record.fields.values() if isinstance(value, list))
        if record.annotations or any(isinstance(v, list | dict) for each in lists for v in each):
            return None
        texts.append(record)
    return texts


def _settle_texts(texts: Iterable[Record], options: Options) -> list[Record]:
    bare = (replace(record, annotations=None) for record in texts)
    return settle_faults([_resolve(record, options) for record in bare], options)


def name_of(data: object) -> Path:
    return Path(data) if isinstance(data, str | Path) else DOCS


def load_records(paths: Sequence[Path], options: Options) -> list[Record]:
    records = tqdm(read(paths, options), "Reading", unit=" records", leave=False, disable=None)
    return _prepare(records, options)


def load_first(path: Path, options: Options, characters: int) -> list[Record]:
    """The first records, until they total `characters`, with their gold if the data has any."""

    def take(records: Iterable[Record]) -> Iterator[Record]:
        left = characters
        for record in records:
            yield record
            if (left := left - len(record.text)) <= 0:
                return

    texts = _settle_texts(take(read_texts(path, options)), options)
    with suppress(InputError):  # If the gold cannot be read, the texts are enough.
        chosen = replace(options, predictions=options.predictions or Empty.UNANNOTATED)
        gold = _prepare(take(read([path], chosen)), chosen)
        texts = gold if any(record.annotations for record in gold) else texts
    return [record for record in texts if not record.skipped]


def _prepare(records: Iterable[Record], options: Options) -> list[Record]:
    sound = settle_faults([_resolve(record, options) for record in records], options)
    sound = note_missing_ids(settle_predictions(sound, options.predictions), options.id_field)
    merged = name_sources(list(merge_annotators(sound, options.annotators)))
    if options.partial:
        merged = [replace(r, coverage=replace(r.coverage, partial=True)) for r in merged]
    if options.empty is Empty.UNANNOTATED:
        return [replace(r, annotations=r.annotations or None) for r in merged]
    if options.empty is None and not options.partial:
        _require_few_empty(merged)
    return merged


def _resolve(record: Record, options: Options) -> Record:
    if record.faults or record.skipped:
        return record
    try:
        record = resolve_offsets(settle_details(record, options), options.offsets)
    except RecordError as error:
        return record.failed([error])
    return record if record.faults else repair(record)


def settle_faults(records: list[Record], options: Options) -> list[Record]:
    """Raise one error that names every bad record, or with `skip_bad`, list each as skipped."""
    faults = [fault for record in records for fault in record.faults]
    sound = [record for record in records if not record.faults]
    has_gold = any(record.annotations for record in records)
    is_anything_left = any(r.annotations if has_gold else r.text.strip() for r in sound)
    if faults and not (options.skip_bad and is_anything_left):
        raise InputError(_describe_faults(faults, options))
    return [_as_skipped(record) if record.faults else record for record in records]


def _as_skipped(record: Record) -> Record:
    """Skip the whole record, since keeping part of its gold would make the rest false negatives."""
    causes = [bad_record(fault).change(f"bad: {fault.cause}") for fault in record.faults]
    return Record(path=record.path, name=record.name, skipped="a bad record", changes=causes)


def _describe_faults(faults: list[RecordError], options: Options) -> str:
    by_cause = defaultdict(list)
    for fault in faults:
        by_cause[fault.path, fault.cause].append(fault)
    lines = []
    for first, *others in by_cause.values():
        more = ", ".join(fault.name for fault in others[:10]) + (", ..." if others[10:] else "")
        lines.append(f"{first} So too for {len(others):,} more: {more}." if others else str(first))
    if len(lines) > _MOST_FAULTS_SHOWN:
        lines[_MOST_FAULTS_SHOWN:] = [f"And {len(lines) - _MOST_FAULTS_SHOWN:,} more."]
    heading = [f"found {len(faults):,} faults."] if len(faults) > 1 else []
    advice = [] if options.skip_bad else ["--skip-bad leaves such records out, and lists them."]
    return "\n".join([*heading, *lines, *advice])


def _require_few_empty(records: list[Record]) -> None:
    listed = [r for r in records if r.empty_is_untouched and r.annotations is not None]
    listed = [record for record in listed if record.text.strip() and not record.skipped]
    empty = [record for record in listed if not record.annotations]
    at_end = len(list(takewhile(lambda record: not record.annotations, reversed(listed))))
    is_many = len(empty) > max(2, _MANY_EMPTY_SHARE * len(listed)) or at_end >= _MANY_EMPTY_AT_END
    if is_many:
        raise empty[0].error(
            f"{len(empty):,} of {len(listed):,} texts have no spans, such as this one, and the "
            "tool exports a text that nobody opened in the same way. Pass --empty unannotated to "
            "leave them out, or --empty gold if they were read and have no entities."
        )
