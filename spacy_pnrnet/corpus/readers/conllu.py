"""CoNLL-U with mentions as `Entity=` brackets in the last column, as in GUM and CorefUD."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ..record import Record, RecordError
from .text import read_lines

# "(id-type-...)" is a whole mention, "(id-type-..." opens one, and "id)" closes it.
_BRACKET = re.compile(r"\((?P<opened>[^()]+)(?P<whole>\))?|(?P<closed>[^()]+)\)")
_ENTITY = re.compile(r"(?:^|\|)Entity=([^|]+)")


def read_conllu(path: Path) -> Iterator[Record]:
    """A record for each `# newdoc`."""
    lines = list(enumerate(read_lines(path), start=1))
    starts = [i for i, (_, line) in enumerate(lines) if line.startswith("# newdoc")]
    for start, stop in pairwise([0, *starts[1:], len(lines)]):
        yield _read_document(path, lines[start:stop])


def _read_document(path: Path, lines: list[tuple[int, str]]) -> Record:
    words: list[str] = []
    sentence_starts: list[int] = []
    spans: list[tuple[int, int, str]] = []
    # For each entity, the line, first word and label of its mentions that are still open.
    unclosed: defaultdict[str, list[tuple[int, int, str]]] = defaultdict(list)
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        name = f"line {number}"
        columns = line.rstrip().split("\t")
        if len(columns) != 10:
            raise RecordError(path, name, f"expected 10 columns, and found {len(columns)}.")
        entity = _ENTITY.search(columns[9])
        if not columns[0].isdigit():  # a multiword token or an empty node
            if entity:
                raise RecordError(path, name, "a mention's edge is on a row that is not a word.")
            continue
        if columns[0] == "1":
            sentence_starts.append(len(words))
        for bracket in _BRACKET.finditer(entity[1] if entity else ""):
            identity = bracket["closed"]
            if bracket["opened"]:
                identity, _, attributes = bracket["opened"].partition("-")
                unclosed[identity].append((number, len(words), attributes.partition("-")[0]))
            if "[" in identity:
                raise RecordError(path, name, f"the mention {identity} is discontinuous.")
            if bracket["closed"] or bracket["whole"]:
                if not unclosed[identity]:
                    raise RecordError(path, name, f"entity {identity} closes without opening.")
                _, first, label = unclosed[identity].pop()
                spans.append((first, len(words) + 1, label))
        words.append(columns[1])
    for identity, mentions in unclosed.items():
        if mentions:
            raise RecordError(path, f"line {mentions[0][0]}", f"entity {identity} never closes.")
    return Record.from_words(path, f"from line {lines[0][0]}", words, spans, sentence_starts)
