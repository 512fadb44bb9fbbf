"""Read texts for tagging. Annotations are optional, and are passed through unchanged."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path

from ...errors import InputError
from ..records.item import Item, read_each
from ..records.options import Options
from ..records.record import Record, RecordError, bad_record
from ..records.sources import Source, list_sources
from .detect import detect_text_kind
from .general.docbin import read_docbin_texts
from .general.parquet import read_parquet_items
from .general.tables import read_table_texts
from .reading import (
    ITEM_READERS,
    ITEMS_TO_FIND_TEXT,
    READERS,
    choose_kinds,
    describe_unknown,
    list_unread,
    with_text_key,
)
from .tokens.token_json import words_of
from .tools.label_studio import read_task_text

_ITEM_READERS = ITEM_READERS | {
    "table": read_table_texts,
    "parquet": lambda source, _: read_parquet_items(source),
}
_READERS = READERS | {"docbin": read_docbin_texts}
# In these formats, a record that has a text can only have annotation errors, which tagging ignores.
_LAYERED = ("inception", "webanno")


def read_texts(path: Path, options: Options) -> Iterator[Record]:
    """Yield every text under the path. A file in no known format yields a skipped record."""
    sources = list_sources([path], options.encoding)
    if not choose_text_kinds(sources, options):
        raise InputError(describe_unknown(path, sources))
    yield from read_source_texts(sources, options)


def choose_text_kinds(sources: list[Source], options: Options) -> dict[Source, str]:
    return choose_kinds(sources, options, detect_text_kind)


def read_source_texts(sources: list[Source], options: Options) -> Iterator[Record]:
    kinds = choose_text_kinds(sources, options)
    last_text = None
    for source, kind in kinds.items():
        for record in _read_source(source, kind, options):
            # Each annotator of a project has a copy of the text.
            if not record.skipped and (not record.annotator or record.text != last_text):
                yield replace(record, faults=()) if kind in _LAYERED and record.text else record
            last_text = record.text
    yield from list_unread(sources, kinds)


def _read_source(source: Source, kind: str, options: Options) -> Iterator[Record]:
    try:
        if kind in _READERS:
            yield from _READERS[kind](source, options)
        else:
            items = _ITEM_READERS[kind](source, options)
            first = list(islice(items, ITEMS_TO_FIND_TEXT))
            yield from read_each(chain(first, items), _read_text_of, with_text_key(first, options))
    except RecordError as error:
        yield bad_record(error)


def _read_text_of(item: Item, options: Options) -> Iterable[Record]:
    """Read the text of an item of any shape. Its other keys are passed through unchanged."""
    if item.text_key(options) is None and isinstance(item.data.get("data"), dict):
        task = read_task_text(item, options)
        yield replace(task, fields={**item.record("data").fields, **task.fields})
    elif item.text_key(options) is None and (words := words_of(item)):
        edges = pairwise(accumulate((len(word) + 1 for word in words), initial=0))
        yield item.record(text=" ".join(words), tokens=[(a, b - 1) for a, b in edges if a < b - 1])
    else:
        yield item.text_record(options, fields=dict(item.data))
