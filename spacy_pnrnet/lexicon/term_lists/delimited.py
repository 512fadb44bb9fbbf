"""Splitting lines of text, CSV and TSV into rows."""

import csv
import io
import re
from collections.abc import Iterator

from ..matching import Term
from .columns import Row, ask_for_columns, has_header
from .list_file import ListFile
from .tables import QUOTES, read_rows

_HEAD_CHARACTERS = 2**17
# GATE's gazetteers: "aspirin:code=X1".
_FEATURES = re.compile(r"[:&\t][A-Za-z_]\w*=.*")
# A comma as in "2,4-D" or "N,N-dimethyl" is not a separator.
_SEPARATORS = {"||": r"\|\|", ",": r"[^\W\d]{2}\"?,|,\s*[^\W\d]{2}", ";": ";", "|": r"\|"}
# Lines above the first row. "#metoo" alone is a term.
_COMMENTS = re.compile(r"(?:#(?!N/A)(?:[# ].*|.*[\t,].*)?\r?\n)*")


def read_table(file: ListFile) -> Iterator[Term]:
    text = file.source.text()
    comments = _COMMENTS.findall(text[:_HEAD_CHARACTERS])[0].splitlines(keepends=True)
    body = text[sum(map(len, comments)) :]
    if not body.strip() or body.startswith("#"):  # then the mark is part of the cells
        comments, body = [], text
    head = list(filter(str.strip, body.lstrip()[:_HEAD_CHARACTERS].splitlines()[:100]))
    if not head:
        return
    if file.source.name.endswith(".lst") or all(map(_FEATURES.search, head)):
        body, count = _FEATURES.subn("", body)
        file.left_out["lines' GATE features"] += count
        head = [_FEATURES.sub("", line) for line in head]
    mark, is_sure = _find_delimiter(file, head)
    rows = _split(file, body, mark, len(comments))
    # The header may be the last comment that has several cells.
    lines = ([cell.strip() for cell in line.lstrip("#").split(mark)] for line in comments)
    header = [Row("the header", cells) for cells in lines if any(cells[1:])][-1:]
    header = header if header and has_header(header, file.given) else []
    file.left_out["comment lines"] += len(comments) - len(header)
    if rows := header + rows:
        if not (is_sure or file.given or has_header(rows, None)):
            raise ask_for_columns(file.source, rows, f"every line has a {mark!r}")
        yield from read_rows(file, rows, has_alt_ids=mark == "||")


def _find_delimiter(file: ListFile, head: list[str]) -> tuple[str, bool]:
    """Also whether it is sure. Names may have commas, so most files need a header or the option."""
    if any("\t" in line for line in head[:10]) or file.given == (["term"], []):
        return "\t", True
    if file.source.name.endswith(".csv"):
        # Excel separates cells with semicolons in locales that have a decimal comma.
        has_semicolons = all(";" in line for line in head[:2]) or ";" in head[0].split(",")[0]
        return ";" if has_semicolons else ",", True
    # MEDIC has "ids||names". In a wider table with a fixed number of bars, "||" is an empty cell.
    is_even = len({line.count("|") for line in head}) == 1
    for mark, pattern in _SEPARATORS.items():
        if mark == "||" and is_even and file.given and file.given.roles[2:]:
            continue
        if len(head) > 1 and all(re.search(pattern, line) for line in head):
            return mark, False
    return "\t", True


def _split(file: ListFile, text: str, mark: str, lines_above: int) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=mark[0], strict=True)
    rows: list[tuple[int, list[str]]] = []
    line, fault = 1, None
    try:
        for cells in reader if mark != "||" else ():
            rows.append((line, cells))
            if mark == "\t" and reader.line_num > line:
                raise csv.Error("a cell runs over several lines")
            line = reader.line_num + 1
    except csv.Error as error:
        fault = file.source.error(f"not a table ({error}). {QUOTES}", f"line {line + lines_above}")
    if fault or mark == "||":
        # Many TSV files quote nothing. Their lines then all have the same number of cells.
        rows = list(enumerate((each.split(mark) for each in re.split(r"\r\n?|\n", text)), 1))
        widths = {len(cells) for _, cells in rows if cells != [""]}
        is_cut = reader.line_num > line and widths == {1}
        if fault and (mark != "\t" or len(widths) > 1 or is_cut):
            raise fault
    found = (Row(f"line {n + lines_above}", [cell.strip() for cell in cells]) for n, cells in rows)
    return [row for row in found if any(row.cells)]
