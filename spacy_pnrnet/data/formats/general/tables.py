"""CSV and TSV tables, with a row per text (any spans in one cell) or a row per mention."""

import ast
import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from tempfile import TemporaryFile
from typing import Any

from ...annotations.attributes import read_value
from ...records import keys
from ...records.item import Item
from ...records.json_files import to_json
from ...records.keys import find_key
from ...records.options import Options
from ...records.output import Output, set_aside
from ...records.record import Record
from ...records.sources import Source, without_mark
from .jsonl import describe_spans, other_fields

_OUR_COLUMNS = ("record", "start", "end", "label", "mention", "score", "parent", "parent_mention")
_UNANNOTATED = "unannotated"
# Written only if some row needs them.
_DETAILS = ("attributes", "fragments", "kb_id", "kb_name", "kb_score", _UNANNOTATED)
_MOST_TITLE_ROWS = 10
_MAX_CELL_CHARACTERS = 2**23
# What a spreadsheet would take for a formula, or turn into a number, a date or a truth value.
_NOT_KEPT_AS_TEXT = re.compile(
    r"\s*[=+\-@'＝＋－＠]|[\t\r\n]|\s*(true|false)\s*$|(?=.{0,30}\d)([\d\s.,:/%$€£()e+-]|[ap]m\b"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}(?![a-z])){1,30}$",
    re.IGNORECASE,
)


def find_header(source: Source, options: Options) -> tuple[str, list[str]] | None:
    """Find the header with a text column. Return the delimiter and its names."""
    wanted = [options.text_field] if options.text_field else [*keys.TEXT_KEYS, "tokens"]
    for line in source.head().splitlines()[:_MOST_TITLE_ROWS]:
        readings = (
            (delimiter, next(csv.reader([line[:10_000]], delimiter=delimiter), []))
            for delimiter in (",", ";", "\t")[:: -1 if source.name.endswith(".tsv") else 1]
        )
        delimiter, names = max(readings, key=lambda reading: len(reading[1]))
        if find_key(map(str.strip, names), wanted):
            return delimiter, names
    return None


def _open_table(source: Source, options: Options) -> tuple[list[str], Iterator[Item]]:
    if (header := find_header(source, options)) is None:
        wanted, first = options.text_field or "text", source.head().partition("\n")[0].strip()
        raise source.error(
            f'it has no column "{wanted}". --text-field names another. It begins {first[:80]!r}.'
        )
    return [name.strip() for name in header[1]], _read_rows(source, *header)


def read_table_texts(source: Source, options: Options) -> Iterator[Item]:
    names, rows = _open_table(source, options)
    rows = islice(rows, source.part.first, source.part.stop)
    return rows if options.text_field or find_key(names, keys.TEXT_KEYS) else map(_with_lists, rows)


def read_table_items(source: Source, options: Options) -> Iterator[Item]:
    names, rows = _open_table(source, options)
    items, place = list(rows), _place_columns(names, options)
    starts = [_start_of_bare_mention(item, place, options) for item in items]
    if 2 * sum(map(bool, starts)) > len(starts):
        raise items[0].error(
            "the documents' texts are missing: each row has only a mention's own words. Add a "
            "column with the whole text, and name it with --text-field."
        )
    return _gather_mentions(names, items, options) if all(place) else map(_with_lists, items)


def _place_columns(names: list[str], options: Options) -> list[str]:
    """The columns of a mention's start, end and label, with "" for any that is missing."""
    usual = {"start": keys.START_KEYS, "end": keys.END_KEYS, "label": keys.LABEL_KEYS}
    wanted = usual | {name: (path,) for name, path in options.mapping.items() if name in usual}
    return [find_key(names, each) or "" for each in wanted.values()]


def _start_of_bare_mention(row: Item, place: list[str], options: Options) -> int | None:
    """The start of the row's span, if the row's text is only as long as that span."""
    columns = place[:2] if all(place[:2]) else [find_key(row.data, ("spans", "span")) or ""]
    cells = " ".join(row.data.get(name, "") for name in columns)
    edges = re.fullmatch(r"(\d{1,9})\W+(\d{1,9})", cells.strip())
    text = row.data.get(row.text_key(options) or "", "")
    return int(edges[1]) if edges and int(edges[2]) - int(edges[1]) == len(text) else None


def _read_rows(source: Source, delimiter: str, header: list[str]) -> Iterator[Item]:
    # The csv module's limit is process-wide, and its default is too small for long texts.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    names = _distinct([name.strip() for name in header])
    is_ours = set(_OUR_COLUMNS) <= set(names)
    # A space after each delimiter must be skipped, or it would shift the text's offsets.
    is_spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    with source.stream() as stream:
        lines = (without_mark(text) if not n else text for n, text in enumerate(stream))
        reader = csv.reader(
            lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=delimiter != "\t"
        )
        line, in_body = 1, False
        try:
            for row in reader:
                name, line = f"line {line}", reader.line_num + 1
                if [cell.strip() for cell in row] == [cell.strip() for cell in header]:
                    in_body = True
                elif in_body and any(map(str.strip, row)):
                    cells = [cell.removeprefix("'") for cell in row] if is_ours else row
                    data = dict(zip(names, cells, strict=False))
                    yield Item(source.path, name, data, _find_fault(source, row, len(names)))
        except csv.Error as error:
            cause = f"not CSV ({error}). Look for a quotation mark that is not closed or doubled."
            raise source.error(cause, f"line {line}") from None


def _distinct(names: list[str]) -> list[str]:
    return [
        name if name and name not in names[:place] else f"{name or 'column'}_{place + 1}"
        for place, name in enumerate(names)
    ]


def _find_fault(source: Source, row: list[str], width: int) -> str | None:
    if re.search("[\udc80-\udcff]", "".join(row)):
        return source.wrong_encoding
    if any(map(str.strip, row[width:])):
        return f"it has {len(row)} cells under a header of {width}. Quote cells that hold commas."
    return None


def _with_lists(item: Item) -> Item:
    """Parse the cells that hold lists of spans, tokens or tags, as JSON or Python literals."""
    data, text_key = dict(item.data), find_key(item.data, keys.TEXT_KEYS)
    for key, cell in item.data.items():
        if key == text_key or not cell.lstrip().startswith(("[", "{")):
            continue
        data[key] = _parse_cell(cell)
        if isinstance(data[key], str) and find_key([key], keys.SPAN_KEYS):
            return Item(item.path, item.name, {}, f'"{key}" is not a list: {cell[:60]!r}.')
    return Item(item.path, item.name, data, item.fault)


def _parse_cell(cell: str) -> Any:
    """Parse a cell as JSON or a Python literal, or else return it unchanged."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(parse(cell.strip())))
    return cell


def _gather_mentions(header: list[str], rows: Iterable[Item], options: Options) -> Iterator[Item]:
    """Yield one item per text. The text itself needs to be in only one of its rows."""
    ours = {n: find_key((*_OUR_COLUMNS, *_DETAILS), [n]) or n for n in header}
    names = list(ours.values())
    text_key = find_key(names, [options.text_field] if options.text_field else keys.TEXT_KEYS) or ""
    place = _place_columns(names, options)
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
        if marked or not any(read_value(row.data.get(_UNANNOTATED)) for row in group):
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
    named = [*_OUR_COLUMNS[1:], *_DETAILS, *(options.attributes or ()), options.id_field or "kb_id"]
    if not set(_OUR_COLUMNS) <= set(names):
        named += [*keys.COVERED_KEYS, *keys.ID_KEYS, *keys.CONTEXT_KEYS, "entity", "value"]
    return [name for name in names if find_key([name], named)]


def _find_varying(group: list[Item]) -> set[str]:
    """The columns that vary between one text's rows (ignoring blanks), so describe mentions."""
    first = group[0].data
    return {k for row in group for k, cell in row.data.items() if cell and cell != first.get(k)}


def _read_span(row: Item, columns: set[str]) -> dict[str, Any]:
    span = {name: cell for name, cell in row.data.items() if name in columns}
    span.pop(_UNANNOTATED, None)
    for name in span.keys() & ("attributes", "fragments", "score", "kb_score"):
        span[name] = _parse_cell(span[name]) if span[name].strip() else None
    # Blank cells become None, but keep their keys: "parent" shows that the score is ours.
    return {name: None if cell == "" else cell for name, cell in span.items()}


def write_csv(records: Iterable[Record], output: Output) -> None:
    """One row per mention, or per text with no mentions. Only a text's first row has the text."""
    names: dict[str, None] = {}
    details: set[str] = set()
    with TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as rows:
        # Buffer the rows, because the header needs every record's field names.
        for number, record in enumerate(records, start=1):
            fields = other_fields(record)
            for name in (*_OUR_COLUMNS, *_DETAILS):
                set_aside(fields, name)
            names.update(dict.fromkeys(fields))
            output.spans(record, scores=True, attributes=True, gaps=True)
            spans = describe_spans(record) or []
            blank: dict[str, Any] = {_UNANNOTATED: True} if record.annotations is None else {}
            for place, span in enumerate(spans or [blank]):
                details.update(name for name in _DETAILS if name in span)
                parent = span.get("parent")
                row = {**fields, **span, "record": number, "mention": span.get("text")}
                row["parent_mention"] = None if parent is None else spans[parent]["text"]
                rows.write(to_json({**row, "text": None if place else record.text}) + "\n")
        rows.seek(0)
        header = [*_OUR_COLUMNS, *sorted(details), *names, "text"]
        write_table(header, map(json.loads, rows), output)


def write_table(header: list[str], rows: Iterable[dict[str, Any]], output: Output) -> None:
    # Excel needs the byte-order mark to recognize UTF-8.
    with output.path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_cell, header))
        for row in rows:
            writer.writerow(_as_cell(row.get(name)) for name in header)


def _as_cell(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from converting text. Our reader removes it."""
    value = to_json(value) if isinstance(value, list | dict) else value
    return f"'{value}" if isinstance(value, str) and _NOT_KEPT_AS_TEXT.match(value) else value
