"""A token a line, then a BIO tag for each layer of nesting. Blank lines end sentences."""

from collections.abc import Iterator
from pathlib import Path

from ..record import Record, RecordError
from .text import read_lines


def read_columns(path: Path) -> Iterator[Record]:
    """The file is one record."""
    words: list[str] = []
    sentence_starts: list[int] = []
    spans: list[tuple[int, int, str]] = []
    open_spans: dict[int, int] = {}  # by layer, the place in `spans` of the previous token's span
    in_sentence = False
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            in_sentence, open_spans = False, {}
            continue
        if not in_sentence:
            sentence_starts.append(len(words))
            in_sentence = True
        word, *tags = (cell.strip() for cell in line.rstrip().split("\t"))
        if not word or not tags:
            raise RecordError(path, f"line {number}", "expected a token, a tab and its tags.")
        previous, open_spans = open_spans, {}
        for layer, tag in enumerate(tags):
            if tag == "O":
                continue
            prefix, _, label = tag.partition("-")
            if prefix not in ("B", "I") or not label:
                raise RecordError(path, f"line {number}", f"{tag!r} is not a BIO tag.")
            place = previous.get(layer)
            if prefix == "B" or place is None or spans[place][2] != label:
                place = len(spans)
                spans.append((len(words), len(words), label))
            spans[place] = (spans[place][0], len(words) + 1, label)
            open_spans[layer] = place
        words.append(word)
    yield Record.from_words(path, "the whole file", words, spans, sentence_starts)
