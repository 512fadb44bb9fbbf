"""A token a line, with its tags in one column or several. Blank lines end sentences."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from .options import Options
from .record import Annotation, Record, RecordError
from .sentences import Sentence, join_sentences
from .sources import Source
from .tags import TAGS, decode_tags

_NO_TAG = ("", "_", "-")
# CoNLL-2003 has a column of these before its entities.
_CHUNKS = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_columns(source: Source, options: Options) -> Iterator[Record]:
    """A document runs from one -DOCSTART- to the next, or is one of a folder's files."""
    blocks = _read_blocks(source)
    columns = _tag_columns([row for _, rows in blocks for row in rows])
    # Where rows differ in length, a tag's column says only how deep it lies.
    ragged = len({len(row.cells) for _, rows in blocks for row in rows}) > 1
    sentences = []
    for document, rows in blocks:
        stacks = [_read_tags(source, row, columns) for row in rows]
        if ragged:
            stacks = [[[tag for tags in stack for tag in tags]] for stack in stacks]
        spans = [span for layer in zip(*stacks, strict=True) for span in decode_tags(layer)]
        words = [row.cells[0] for row in rows]
        sentences.append(Sentence(f"line {rows[0].line}", words, spans, document))
    if _is_iob1([span for sentence in sentences for span in sentence.annotations]):
        sentences = [
            s._replace(annotations=[span._replace(repaired=None) for span in s.annotations])
            for s in sentences
        ]
    return join_sentences(source.path, sentences)


def _read_blocks(source: Source) -> list[tuple[int | None, list[_Row]]]:
    """Each sentence's document and rows, without comments or token numbers."""
    lines = source.lines()
    separator = "\t" if any("\t" in line for _, line in lines) else " "
    document = 0 if len(source.collection.sources) > 1 else None
    blocks = []
    for filled, group in groupby(lines, key=lambda pair: bool(pair[1])):
        rows: list[_Row] = []
        for number, line in group if filled else ():
            cells = [cell.strip() for cell in line.split(separator) if cell or separator == "\t"]
            if line.startswith("-DOCSTART-"):
                blocks.append((document, rows))
                document, rows = number, []
            elif rows or not line.startswith("#") or any(map(TAGS.fullmatch, cells[1:])):
                rows.append(_Row(number, cells))
        blocks.append((document, rows))
    blocks = [(document, rows) for document, rows in blocks if rows]
    if all(row.cells[0].isdigit() and len(row.cells) > 2 for _, rows in blocks for row in rows):
        return [(d, [_Row(row.line, row.cells[1:]) for row in rows]) for d, rows in blocks]
    return blocks


def _tag_columns(rows: list[_Row]) -> list[int]:
    """Those in which at least half of the filled cells are tags, except one of phrase chunks."""
    columns: list[int] = []
    for column in range(1, max((len(row.cells) for row in rows), default=0)):
        cells = Counter(row.cells[column] for row in rows if column < len(row.cells))
        tags = {cell: count for cell, count in cells.items() if TAGS.fullmatch(cell)}
        filled = sum(count for cell, count in cells.items() if cell not in _NO_TAG)
        labels = {tag[2:] for tag in tags if tag != "O"}
        is_chunks = column == 2 and columns != [1] and "NP" in labels and labels <= _CHUNKS
        if tags and 2 * sum(tags.values()) >= filled and not is_chunks:
            columns.append(column)
    return columns


def _read_tags(source: Source, row: _Row, columns: list[int]) -> list[list[str]]:
    cells = [row.cells[column] for column in columns if column < len(row.cells)]
    if not row.cells[0] or not cells:
        raise RecordError(source.path, f"line {row.line}", "expected a token and its BIO tags.")
    for cell in cells:
        if cell not in _NO_TAG and not TAGS.fullmatch(cell):
            raise RecordError(source.path, f"line {row.line}", f"{cell!r} is not a BIO tag.")
    return [["O"] if cell in _NO_TAG else cell.split("|") for cell in cells]


def _is_iob1(spans: list[Annotation]) -> bool:
    return 2 * sum(span.repaired is not None for span in spans) > len(spans)
