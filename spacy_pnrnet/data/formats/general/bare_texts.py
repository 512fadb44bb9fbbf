"""Writes records as their text and fields alone, with no place for mentions."""

import csv
from collections.abc import Iterable, Sequence

from ...records.json_files import write_json_lines
from ...records.options import Format
from ...records.output import Output
from ...records.record import Record
from .parquet import read_column_types, write_rows
from .tables import _as_cell

BARE_FORMATS = (Format.JSONL, Format.CSV, Format.PARQUET)


def write_bare_texts(
    records: Iterable[Record], output: Output, form: Format, fields: Sequence[str]
) -> None:
    rows = ({**record.fields, "text": record.text} for record in records)
    if form is Format.JSONL:
        write_json_lines(output.path, rows)
    elif form is Format.PARQUET:
        kept = {name: kind for name, kind in read_column_types(output).items() if name in fields}
        write_rows(rows, kept | {"text": "large_string"}, output)
    else:
        with output.path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_as_cell, [*fields, "text"]))
            writer.writerows(map(_as_cell, row.values()) for row in rows)
