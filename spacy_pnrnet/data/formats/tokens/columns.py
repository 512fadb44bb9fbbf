"""CoNLL-style files: a token on each line, and tag columns. See docs/reference/formats.md."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ...records.keys import find_key
from ...records.options import Options
from ...records.record import Record
from ...records.sources import Source
from .column_rows import Block, Row, read_blocks
from .sentences import Sentence, join_sentences
from .tags import (
    BRACKETS,
    OUTSIDE,
    TAGS,
    as_bio,
    brackets_as_bio,
    decode_tags,
    split_tags,
    without_iob1_repairs,
)

TOKEN_NAMES = ("token", "tokens", "word", "words", "form")
_UNTAGGED = "expected a token and its BIO tags."
_NO_TAG = ("", "_", "-")
# CoNLL-2003 has a column of these before its entities.
_CHUNKS = {"NP", "VP", "PP", "AP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}

Counts = Counter[str]  # how often each cell occurs in a column


class _Layout(NamedTuple):
    """Which column is what, counted from 0."""

    token: int
    tags: list[int]
    bare: list[int]  # the tag columns that use IO tags (bare labels)
    bracketed: list[int]
    sentence: int | None  # the column that names each token's sentence
    ragged: bool  # rows differ in length, so a tag's column gives only its nesting depth


def read_columns(source: Source, options: Options) -> Iterator[Record]:
    """Read documents: each runs between -DOCSTART- lines, or is one file of a folder."""
    blocks = read_blocks(source)
    if not blocks:
        return iter([Record(path=source.path, skipped="an empty file")])
    header = _take_header(blocks)
    blocks = [block for block in blocks if block.rows]
    width = max((len(row.cells) for block in blocks for row in block.rows), default=0)
    values = [Counter(_cell(row, i) for b in blocks for row in b.rows) for i in range(width)]
    layout = _find_layout(source, blocks, values, header, options)
    # Label Studio puts one -DOCSTART- above all of its tasks.
    has_documents = blocks[0].document != blocks[-1].document or len(source.collection.sources) > 1
    sentences = [
        _read_sentence(source, rows, layout)._replace(document=document if has_documents else None)
        for document, block in blocks
        for rows in _cut_sentences(block, layout.sentence)
    ]
    notes = [_describe(layout, values, header)]
    records = join_sentences(source.path, without_iob1_repairs(sentences))
    return (replace(record, notes=notes) for record in records)


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _take_header(blocks: list[Block]) -> list[str]:
    """Pop the first row as a header if it has no tags, and names the tokens or the file is BIO."""
    first, *others = [row.cells for block in blocks[:2] for row in block.rows][:2]
    if any(TAGS.fullmatch(cell) or cell in OUTSIDE for cell in first[1:]) or not others:
        return []
    cells = (cell for block in blocks for row in block.rows for cell in row.cells[1:])
    is_bio = any(TAGS.fullmatch(cell) and cell != "O" for cell in cells)
    is_header = len(first) > 1 and (is_bio or find_key(first, (*TOKEN_NAMES, "text")))
    return blocks[0].rows.pop(0).cells if is_header else []


def _labels(values: Counts) -> Counter[str]:
    """Count the labels in a column's BIO tags."""
    labels: Counter[str] = Counter()
    for cell, count in values.items():
        for tag in split_tags(cell) if TAGS.fullmatch(cell) else ():
            labels.update({} if tag == "O" else {tag[2:]: count})
    return labels


def _holds_tags(values: Counts) -> bool:
    """Whether at least half the filled cells are tags. "0" means O only if there are BIO tags."""
    outside = OUTSIDE if _labels(values) else ("O",)
    tags = sum(count for cell, count in values.items() if cell in outside or TAGS.fullmatch(cell))
    return 0 < tags >= sum(count for cell, count in values.items() if cell not in _NO_TAG) / 2


def _holds_brackets(cells: Collection[str]) -> bool:
    opens = any(cell.startswith("(") for cell in cells)
    return opens and all(map(BRACKETS.fullmatch, filter(None, cells)))


def _holds_chunks(values: Counts) -> bool:
    labels = _labels(values)
    return "NP" in labels and 2 * sum(labels[chunk] for chunk in _CHUNKS) > labels.total()


def _find_layout(
    source: Source, blocks: list[Block], values: list[Counts], header: list[str], options: Options
) -> _Layout:
    def named(name: str, option: str) -> int:
        if key := find_key(header, [name.strip()]):
            return header.index(key)
        if not (name.strip().isdecimal() and 1 <= int(name) <= len(values)):
            choices = ", ".join([f"1 to {len(values)}", *header])
            raise source.error(f"{option} {name} names none of its columns: {choices}.")
        return int(name) - 1

    tagged = [i for i in range(1, len(values)) if _holds_tags(values[i])]
    if options.layer:
        tags = [named(name, "--layer") for name in options.layer.split(",")]
    elif any(_labels(values[i]) for i in tagged):
        tags = [i for i in tagged if i == tagged[-1] or not _holds_chunks(values[i])]
    elif starred := [str(i + 1) for i, own in enumerate(values) if _holds_brackets(own)]:
        raise source.error(
            f"it has brackets in column {', '.join(starred)}, which may be entities, a parse or "
            "roles. Pass --layer with the number of the entities' column."
        )
    else:
        tags = [i for i in range(1, len(values)) if values[i].keys() & {"O", "0"}][-1:]
    if not tags:
        raise source.error(_UNTAGGED, f"line {blocks[0].rows[0].line}")

    others = [i for i in range(len(values)) if i not in (*tags, *tagged)]
    ids = [i for i in others[:-1] if _names_sentences(blocks, i, values[i])]
    numbers = [i for i in others[:-1] if all(map(_is_number, values[i]))]
    if options.token_column:
        token = named(options.token_column, "--token-column")
    elif key := find_key(header, TOKEN_NAMES):
        token = header.index(key)
    else:
        token = next((i for i in others if i not in (*ids, *numbers)), 0)
    bracketed = [i for i in tags if _holds_brackets(values[i])]
    bare = [i for i in tags if not _labels(values[i]) and i not in bracketed]
    ragged = len({len(row.cells) for block in blocks for row in block.rows}) > 1
    return _Layout(token, tags, bare, bracketed, next((i for i in ids if i < token), None), ragged)


def _is_number(cell: str) -> bool:
    return cell.replace("-", "").replace(".", "").isdecimal()


def _names_sentences(blocks: list[Block], column: int, values: Counts) -> bool:
    """Whether a column holds sentence ids: its cells mostly repeat the row above or are empty."""
    runs = sum(1 for b in blocks for _ in groupby(filter(None, (_cell(r, column) for r in b.rows))))
    return 2 * runs <= values.total() and values.total() > 2


def _cut_sentences(rows: list[Row], column: int | None) -> list[list[Row]]:
    sentences: list[list[Row]] = []
    current = None
    for row in rows:
        name = (_cell(row, column) if column is not None else None) or current
        if not sentences or name != current:
            sentences.append([])
        sentences[-1].append(row)
        current = name
    return sentences


def _read_sentence(source: Source, rows: list[Row], layout: _Layout) -> Sentence:
    name, faults = f"line {rows[0].line}", []
    # A token of whitespace has no text to keep, and holds no mention.
    rows = [r for r in rows if _cell(r, layout.token) or not set(r.cells) <= {*OUTSIDE, *_NO_TAG}]
    for row in rows:
        if not _cell(row, layout.token) or len(row.cells) <= min(layout.tags):
            faults.append(source.error(_UNTAGGED, f"line {row.line}"))
    layers = []
    for column in layout.tags:
        cells = [_cell(row, column) for row in rows]
        cells = brackets_as_bio(cells) if column in layout.bracketed else cells
        tags = ["O" if cell in (*OUTSIDE, *_NO_TAG) else cell for cell in cells]
        tags = as_bio(tags) if column in layout.bare else tags
        for row, tag in zip(rows, tags, strict=True):
            if not TAGS.fullmatch(tag):
                faults.append(source.error(f"{tag!r} is not a BIO tag.", f"line {row.line}"))
        layers.append([split_tags(tag) for tag in tags])
    if layout.ragged:
        layers = [[[tag for tags in stack for tag in tags] for stack in zip(*layers, strict=True)]]
    spans = [] if faults else [span for layer in layers for span in decode_tags(layer)]
    words = [_cell(row, layout.token) or "_" for row in rows]
    return Sentence(name, words, spans, faults=faults)


def _describe(layout: _Layout, values: list[Counts], header: list[str]) -> str:
    def name(column: int) -> str:
        return f"column {column + 1}" + (f", {header[column]}," if column < len(header) else "")

    parts = [f"{name(layout.token)} holds the tokens"]
    for column in range(len(values)):
        labels = sorted(_labels(values[column])) if _holds_tags(values[column]) else []
        if column in layout.bare:
            labels = sorted(values[column].keys() - {*OUTSIDE, *_NO_TAG})
        if column in layout.tags and labels:
            parts.append(f"{name(column)} is read as entities ({', '.join(labels)})")
        elif labels and column != layout.token:
            parts.append(f"{name(column)} is not read ({', '.join(labels)})")
    return f"{'; '.join(parts)}. --token-column and --layer overrule this"
