"""Terms from the sheets of an .xlsx file, with its cells as they are displayed."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from ...data.records.sources import MAX_BYTES
from ...errors import summarize
from ..matching import Term
from .columns import Row, has_header
from .list_file import ListFile
from .tables import read_rows

# openpyxl fills in every empty row and cell, so a tiny file can stand for billions of them.
_MOST_ROWS, _MOST_CELLS = 2**20, 30_000_000
_DIGITS = re.compile(r"0+(?:\.(0+))?")


def read_workbook(file: ListFile) -> Iterator[tuple[str, list[Term]]]:
    """Each sheet's place and terms. Of several sheets, one with no labels takes its title."""
    data = io.BytesIO(file.source.load())
    try:
        sheets = {title: rows for title, rows in _read_sheets(file, data) if rows}
    except Exception as error:  # openpyxl raises many kinds for a file that it does not expect
        cause = f"cannot be read as a spreadsheet. {summarize(error)} Save it again, or as CSV."
        raise file.source.error(cause) from None
    bare = [rows for rows in sheets.values() if not has_header(rows, file.given)]
    if 0 < len(bare) < len(sheets) and not (file.given and not file.given.headings):
        raise file.source.error(
            f"this sheet has no header, though another has. It begins {bare[0][0].cells!r:.80}. If "
            "it holds notes, hide it. If it holds terms, add a header or pass --term-columns term.",
            bare[0][0].place,
        )
    for title, rows in sheets.items():
        label = title if file.needs_label and len(sheets) > 1 else ""
        yield f"{file.source.path}, sheet {title!r}", list(read_rows(file, rows, label))


def _read_sheets(file: ListFile, data: io.BytesIO) -> Iterator[tuple[str, list[Row]]]:
    import openpyxl

    if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > MAX_BYTES:
        raise ValueError(f"it holds over {MAX_BYTES:,} bytes")
    size = 0
    for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            file.left_out["hidden sheets"] += 1
            continue
        sheet.reset_dimensions()  # which some programs write wrongly
        rows = []
        for number, cells in enumerate(sheet.rows, 1):
            if number > _MOST_ROWS or (size := size + len(cells) + 1) > _MOST_CELLS:
                raise ValueError(f"it has over {_MOST_ROWS:,} rows or {_MOST_CELLS:,} cells")
            if shown := {i: _display(c) for i, c in enumerate(cells) if c.value is not None}:
                unclear = {i: str(cells[i].value) for i, text in shown.items() if text is None}
                texts = [shown.get(i) or unclear.get(i, "") for i in range(max(shown) + 1)]
                rows.append(Row(f"sheet {sheet.title!r}, row {number}", texts, list(unclear)))
        yield sheet.title, [row for row in rows if any(row.cells)]


def _display(cell: Any) -> str | None:
    """None for a date, or a number in a format other than plain digits."""
    from openpyxl.utils.escape import unescape

    if isinstance(cell.value, str | bool):
        return unescape(cell.value).strip() if cell.data_type != "b" else str(cell.value).upper()
    if not cell.is_date and (digits := _DIGITS.fullmatch(cell.number_format)):
        return f"{cell.value:0{len(digits[0])}.{len(digits[1] or '')}f}"
    return str(cell.value) if cell.number_format in ("General", "@") else None
