"""Split a file with one token per line into rows and cells."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from ...records.sources import Source
from .tags import OUTSIDE, TAGS

_SETTING = re.compile(r"# ?\S+ =")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


class Row(NamedTuple):
    line: int
    cells: list[str]


class Block(NamedTuple):
    """The rows between two blank lines."""

    document: int  # the number of -DOCSTART- lines before it
    rows: list[Row]


def read_blocks(source: Source) -> list[Block]:
    """Read the rows, skipping comments. `find_separator` chooses how to split them into cells."""
    lines = source.lines()
    separator = find_separator(source, [line for _, line in lines if line and line[0] != "#"])
    blocks = [Block(0, [])]
    for number, line in lines:
        document, rows = blocks[-1]
        cells = split_cells(line, separator)
        if starts_document := line.startswith(("-DOCSTART-", "-DOCSTART ", "-DOCSTART\t")):
            document += 1
        if starts_document or not any(cells):
            blocks.append(Block(document, []))
        elif not _is_comment(line, cells, separator, is_first=not rows):
            rows.append(Row(number, cells))
    rows = [row for block in blocks for row in block.rows]
    if separator == "\t":
        _unquote(rows)
    elif separator == " ":
        _rejoin(rows)
    return [block for block in blocks if block.rows]


def _is_comment(line: str, cells: list[str], separator: str, is_first: bool) -> bool:
    """After a block's first row, "#" may be a token whose tag is missing or has no BIO prefix."""
    if not line.startswith("#") or any(map(TAGS.fullmatch, cells[1:])):
        return False
    is_prose = separator != " " and " " in cells[0]
    return is_first or is_prose or bool(_SETTING.match(line))


def find_separator(source: Source, lines: list[str]) -> str:
    for separator in ("\t", ";", ",") if source.name.endswith(".csv") else ("\t",):
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            return separator
    return " "


def split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        # A line that starts with whitespace and holds only a tag has whitespace for its token.
        cells = re.findall(r"[^ \t]+", line)
        return ["", *cells] if len(cells) == 1 and line[0] in " \t" else cells
    parts = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
    return [cell.strip() for cell in parts]


def _unquote(rows: list[Row]) -> None:
    """Undo a spreadsheet's quoting, unless a bare quotation mark shows that quotes are tokens."""
    quoted = [cell for row in rows for cell in row.cells if '"' in cell]
    has_reason = any(re.search(r'[",;\s]|^O$', cell[1:-1]) for cell in quoted)
    if has_reason and all(map(_QUOTED.fullmatch, quoted)):
        for row in rows:
            row.cells[:] = [c[1:-1].replace('""', '"') if '"' in c else c for c in row.cells]


def _rejoin(rows: list[Row]) -> None:
    """Rejoin labels and tokens that contain spaces. Extra cells that are all tags are kept."""
    plain = [row.cells for row in rows if row.cells[-1] in OUTSIDE and row.cells[0]]
    widths = Counter(map(len, plain or [row.cells for row in rows]))
    width = max(widths, key=lambda size: (widths[size], -size), default=0)
    # The first tag column in a typical row.
    first = min((i for i in range(1, width) if 2 * _count_tags(plain, i) > len(plain)), default=1)
    for _, cells in rows:
        tags = [place for place in range(1, len(cells)) if TAGS.fullmatch(cells[place])]
        if len(cells) <= width or not tags:
            continue
        if cells[tags[-1]] != "O" and tags[-1] >= width - 1:
            cells[tags[-1] :] = [" ".join(cells[tags[-1] :])]
        if len(cells) > width and not all(map(TAGS.fullmatch, cells[first:])):
            surplus = len(cells) - width
            cells[: surplus + 1] = [" ".join(cells[: surplus + 1])]


def _count_tags(rows: list[list[str]], place: int) -> int:
    return sum(bool(TAGS.fullmatch(cells[place])) for cells in rows if place < len(cells))
