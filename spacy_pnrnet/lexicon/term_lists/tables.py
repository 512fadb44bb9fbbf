"""Terms from lines of text, CSV, TSV and spreadsheets."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from ...data.records.sources import MAX_BYTES, Source
from ..matching import Term
from .columns import Columns, GivenColumns, Row, ask_for_columns, find_columns, has_header

_LONGEST_TERM, _HEAD_CHARACTERS = 1000, 2**17
_QUOTES = "Look for a quotation mark that is not closed or doubled."
# GATE's gazetteers: "aspirin:code=X1".
_FEATURES = re.compile(r"[:&\t][A-Za-z_]\w*=.*")
# A comma as in "2,4-D" or "N,N-dimethyl" is not a separator.
_SEPARATORS = {",": r"[^\W\d]{2}\"?,|,\s*[^\W\d]{2}", ";": ";", "|": r"\|"}


def read_table(source: Source, given: GivenColumns | None, needs_label: bool) -> Iterator[Term]:
    if rows := _read_rows(source, given):
        yield from _read_terms(source, rows, find_columns(source, rows, given, needs_label))


def read_workbook(source: Source, given: GivenColumns | None, needs_label: bool) -> Iterator[Term]:
    """If there are several sheets, one with no label column uses its title as the label."""
    sheets = {title: rows for title, rows in _read_sheets(source) if rows}
    for title, rows in sheets.items():
        label = title if needs_label and len(sheets) > 1 else ""
        for term in _read_terms(source, rows, find_columns(source, rows, given, needs_label)):
            yield term._replace(label=term.label or label)


def _read_terms(source: Source, rows: Sequence[Row], columns: Columns) -> Iterator[Term]:
    body = rows[columns.first_row :]
    width = len(rows[columns.first_row - 1].cells) if columns.first_row else None
    has_bars = any("|" in row.cell(i) for i in columns.synonyms for row in body)
    for row in body:
        term, label, kb_id = map(row.cell, (columns.term, columns.label, columns.id))
        if width and any(row.cells[width:]):
            cause = f"it has {len(row.cells)} cells, and the header {width}. Quote the term."
            raise source.error(cause, row.place)
        if not term:
            raise source.error(f"expected a term, and found {row.cells!r:.80}.", row.place)
        if columns.label is not None and not label:
            raise source.error(f"the term {term!r:.80} has no label.", row.place)
        if "\n" in term + label + kb_id:
            raise source.error(f"a cell runs over several lines. {_QUOTES}", row.place)
        name = row.cell(columns.name) or term
        cells = "\n".join(map(row.cell, columns.synonyms))
        synonyms = cells.replace("|" if has_bars else ";", "\n").split("\n")
        for text in filter(None, dict.fromkeys([name, term, *map(str.strip, synonyms)])):
            if len(text) > _LONGEST_TERM:
                cause = f"a term may have {_LONGEST_TERM:,} characters at most."
                raise source.error(cause, row.place)
            yield Term(label, text, kb_id or None, name if kb_id else None)


def _read_rows(source: Source, given: GivenColumns | None) -> list[Row]:
    text = source.text()
    head = text.lstrip()[:_HEAD_CHARACTERS].splitlines()[:100]
    if not (head := [line for line in head if line.strip()]):
        return []
    if source.name.endswith(".lst") or all(map(_FEATURES.search, head)):
        text, head = _FEATURES.sub("", text), [_FEATURES.sub("", line) for line in head]
    if any("\t" in line for line in head[:10]) or given == (["term"], []):
        return _split(source, text, "\t")
    if source.name.endswith(".csv"):
        # Excel separates cells with semicolons in locales that have a decimal comma.
        has_semicolons = all(";" in line for line in head[:2]) or ";" in head[0].split(",")[0]
        return _split(source, text, ";" if has_semicolons else ",")
    # Names may contain commas, so other files are split only with a header or --term-columns.
    for mark, pattern in _SEPARATORS.items():
        if len(head) > 1 and all(re.search(pattern, line) for line in head):
            rows = _split(source, text, mark)
            if not given and not has_header(rows):
                raise ask_for_columns(source, rows, f"every line has a {mark!r}")
            return rows
    return _split(source, text, "\t")


def _split(source: Source, text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, strict=delimiter != "\t"
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(f"line {line}", [cell.strip() for cell in cells]))
            if delimiter == "\t" and reader.line_num > line:
                raise csv.Error("a cell runs over several lines")
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(f"not a table ({error}). {_QUOTES}", f"line {line}") from None
    return rows


def _read_sheets(source: Source) -> Iterator[tuple[str, list[Row]]]:
    import openpyxl

    data = io.BytesIO(source.load())
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > MAX_BYTES:
            raise ValueError(f"it holds over {MAX_BYTES:,} bytes")
        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # which some programs write wrongly
            if sheet.sheet_state == "visible":
                sheets[sheet.title] = list(map(_as_text, sheet.values))
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise source.error(f"cannot be read as a spreadsheet: {error}") from None
    for title, values in sheets.items():
        rows = (
            Row(f"sheet {title!r}, row {number}", cells) for number, cells in enumerate(values, 1)
        )
        yield title, [row for row in rows if any(row.cells)]


def _as_text(cells: Iterable[object]) -> list[str]:
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    return texts[: max((i + 1 for i, text in enumerate(texts) if text), default=0)]
