"""Group a table that has one row per mention into one item per text."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...annotations.attributes import read_value
from ...records import keys
from ...records.item import Item
from ...records.keys import find_key
from ...records.options import Options

OUR_COLUMNS = ("record", "start", "end", "label", "mention", "score", "parent", "parent_mention")
UNANNOTATED = "unannotated"
# Written only if some row needs them.
DETAILS = ("attributes", "fragments", "kb_id", "kb_name", "kb_score", UNANNOTATED)


def parse_cell(cell: str) -> Any:
    """Parse a cell as JSON or a Python literal, or else return it unchanged."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(parse(cell.strip())))
    return cell


def place_columns(names: Iterable[str], options: Options) -> list[str]:
    """The columns of a mention's start, end and label, with "" for any that is missing."""
    usual = {"start": keys.START_KEYS, "end": keys.END_KEYS, "label": keys.LABEL_KEYS}
    return [find_key(names, options.keys_of(*pair)) or "" for pair in usual.items()]


def gather_mentions(header: list[str], rows: Iterable[Item], options: Options) -> Iterator[Item]:
    """Yield one item per text. The text itself needs to be in only one of its rows."""
    ours = {n: find_key((*OUR_COLUMNS, *DETAILS), [n]) or n for n in map(str.strip, header)}
    names = list(ours.values())
    text_key = find_key(names, [options.text_field] if options.text_field else keys.TEXT_KEYS) or ""
    place = place_columns(names, options)
    rows = [replace(r, data={ours.get(k, k): cell for k, cell in r.data.items()}) for r in rows]
    yield from (row for row in rows if row.fault)
    groups = _group([row for row in rows if not row.fault], text_key)
    own = {*place, *_span_columns(names, options)} - {text_key}
    varying = {name for group in groups for name in _find_varying(group)} - {text_key, "record"}
    for group in groups:
        data: dict[str, Any] = {}
        for row in group:
            for name, cell in row.data.items():
                if name not in (*own, "spans", "record") and (cell or name == text_key):
                    data[name] = data.get(name) or cell
        marked = [row for row in group if any(row.data.get(name, "").strip() for name in place)]
        if marked or not any(read_value(row.data.get(UNANNOTATED)) for row in group):
            data["spans"] = [_read_span(row, own | varying) for row in marked]
        else:
            data["spans"] = None
        yield Item(group[0].path, group[0].name, data)


def _group(rows: list[Item], text_key: str) -> list[list[Item]]:
    """Group rows by "record" and text. A row with no text takes its record's latest (or first)."""
    texts = [(row.data.get("record", ""), row.data.get(text_key, "")) for row in rows]
    current = {record: text for record, text in reversed(texts) if text}
    groups = defaultdict(list)
    for row, (record, text) in zip(rows, texts, strict=True):
        if record and text:
            current[record] = text
        groups[record, current.get(record, "") if record else text].append(row)
    return list(groups.values())


def _span_columns(names: list[str], options: Options) -> list[str]:
    """The columns known by name to describe a mention. In tables we wrote, the rest are fields."""
    named = [*OUR_COLUMNS[1:], *DETAILS, *(options.attributes or ()), options.id_field or "kb_id"]
    if not set(OUR_COLUMNS) <= set(names):
        named += [*keys.COVERED_KEYS, *keys.ID_KEYS, *keys.CONTEXT_KEYS, "entity", "value"]
    return [name for name in names if find_key([name], named)]


def _find_varying(group: list[Item]) -> set[str]:
    """The columns that vary between one text's rows (ignoring blanks), so describe mentions."""
    first = group[0].data
    return {k for row in group for k, cell in row.data.items() if cell and cell != first.get(k)}


def _read_span(row: Item, columns: set[str]) -> dict[str, Any]:
    span = {name: cell for name, cell in row.data.items() if name in columns}
    span.pop(UNANNOTATED, None)
    for name in span.keys() & ("attributes", "fragments", "score", "kb_score"):
        span[name] = parse_cell(span[name]) if span[name].strip() else None
    # Blank cells become None, but keep their keys: "parent" shows that the score is ours.
    return {name: None if cell == "" else cell for name, cell in span.items()}
