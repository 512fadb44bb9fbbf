"""Terms from the rows of a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...data.records.record import read_kb_id
from ..matching import Term
from .columns import Columns, Row, find_columns
from .list_file import LONGEST_PLACEHOLDER, ListFile

QUOTES = "Look for a quotation mark that is not closed or doubled."
_PREFERRED = re.compile(r"(?i)p[tn]?|pref.*|primary.*|name|y(es)?|true|1")
# The ";" in "t(9;22)" and the "," in "N,N-dimethyl" separate nothing.
_SEMICOLON, _COMMA = r";(?![^();]*\))", r"(?<=[^\W\d]{2}),(?=[^\W\d]{2})"


def read_rows(
    file: ListFile, rows: Sequence[Row], label: str = "", has_alt_ids: bool = False
) -> Iterator[Term]:
    """`label` is for a table with no labels. With `has_alt_ids`, an id's cell is "main|other"."""
    columns = find_columns(file.source, rows, file.given, file.needs_label)
    above, body = rows[: columns.first_row], rows[columns.first_row :]
    header, used = above[-1].cells if above else [], columns.roles().keys()
    # With the option, a row may have been taken for a header by its look alone.
    file.left_out["title and header rows"] += len(above) if file.given or above[1:] else 0
    unread = Counter(i for row in body for i, cell in enumerate(row.cells) if cell)
    for i in sorted(unread.keys() - used):
        heading = repr(header[i]) if any(header[i : i + 1]) else i + 1
        file.left_out[f"cells of the unread column {heading}"] += unread[i]
    separator = _find_separator([row.cell(i) for i in columns.synonyms for row in body])
    marked = (row for row in body[::-1] if _PREFERRED.fullmatch(row.cell(columns.is_preferred)))
    preferred = {row.cell(columns.id): row.cell(columns.term) for row in marked}
    for row in body:
        _check_row(file, row, columns, len(header))
        term, kb_id = row.cell(columns.term), row.cell(columns.id)
        names = [row.cell(columns.name), *(term.split("|") if above or kb_id else [term])]
        for cell in filter(None, map(row.cell, columns.synonyms)):
            if len(cell) > LONGEST_PLACEHOLDER or read_kb_id(cell):
                names += separator.split(cell)
            else:
                file.left_out[f"the placeholder {cell!r} as a synonym"] += 1
        main, *others = kb_id.split("|") if has_alt_ids else [kb_id]
        names = list(dict.fromkeys(map(str.strip, names)))
        terms = file.terms(row.cell(columns.label) or label, names, main, row.place, tuple(others))
        name = "" if names[0] else preferred.get(kb_id, "").partition("|")[0].strip()
        yield from (t._replace(name=name) if t.kb_id else t for t in terms) if name else terms


def _find_separator(cells: Sequence[str]) -> re.Pattern[str]:
    """Bars and line breaks always separate synonyms. The column shows what else does."""
    if any("|" in cell and ";" in cell for cell in cells):
        return re.compile(r"[|\n]")
    text, with_commas = "\n".join(cells), (re.search(_COMMA, cell) for cell in cells)
    if not re.search(r"[|;]|, ", text) and 2 * sum(map(bool, with_commas)) > sum(map(bool, cells)):
        return re.compile(r"[,\n]")
    return re.compile(rf"[|\n]|{_SEMICOLON}")


def _check_row(file: ListFile, row: Row, columns: Columns, width: int) -> None:
    term, label, kb_id = map(row.cell, (columns.term, columns.label, columns.id))
    if width and any(row.cells[width:]):
        cause = f"it has {len(row.cells)} cells, and the header {width}. Quote the term."
    elif row.unclear and (unclear := columns.roles().keys() & row.unclear):
        cause = (
            f"{row.cells[min(unclear)]!r} is a date or a formatted number, as a spreadsheet makes "
            "of SEPT2 or 1E5. Format the column as text, and type the cell again."
        )
    elif not term:
        cause = f"expected a term, and found {row.cells!r:.80}."
    elif columns.label is not None and not label:
        cause = f"the term {term!r:.80} has no label."
    elif "\n" in term + label + kb_id:
        cause = f"a cell runs over several lines. {QUOTES}"
    else:
        return
    raise file.source.error(cause, row.place)
