"""Writes records as their text and fields alone, with no place for mentions."""

from collections.abc import Iterable, Sequence

from ...records.json_files import write_json_lines
from ...records.options import Format
from ...records.output import Output
from ...records.record import Record
from .parquet import read_column_types, write_rows
from .tables import write_table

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
        write_table([*fields, "text"], rows, output)
