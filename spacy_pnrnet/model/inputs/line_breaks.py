"""Line breaks: where a writer put them, and whether the gold shows that they end mentions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ...data.tokenizer import compose
from ...network.types import Window
from ..windows import Words
from .layout import Layout

_WRAPPING_WIDTHS = range(30, 133)
# Breaks matter if enough fall inside windows, and far fewer inside mentions than by chance.
_BREAKS_A_WINDOW, _FEWEST_EXPECTED, _SHARE_OF_EXPECTED = 0.1, 10, 0.25
# The `user_data` key under which a training piece keeps its `Lines`.
CARRIED_LINES: Any = ("pnrnet.lines", "whole")


class Lines(NamedTuple):
    """Facts about a piece's line breaks that can be worked out only from the whole Doc."""

    is_wrapped: bool
    break_before: bool = False  # the first word
    break_after: bool = False  # the last


def is_hard_wrapped(text: str) -> bool:
    """Whether most lines end where the next word would not have fitted."""
    lines = [line.rstrip() for line in text.splitlines()]
    if (width := max(map(len, lines), default=0)) not in _WRAPPING_WIDTHS:
        return False
    pairs = [(line, after.split()[0]) for line, after in pairwise(lines) if line and after]
    moved = [word for line, word in pairs if len(line) + 1 + len(word) > width]
    # The longest line always looks full, so a single full line needs a lower-case word after it.
    return 2 * len(moved) > len(pairs) and (len(moved) > 1 or moved[0][0].islower())


def judge_lines(doc: Doc) -> Lines:
    if carried := doc.user_data.get(CARRIED_LINES):
        return Lines(*carried)
    return Lines(is_hard_wrapped(compose(doc.text)))


def judge_pieces(whole: Doc, pieces: Sequence[Doc]) -> Iterator[Lines]:
    """The `Lines` of each piece. The pieces must partition `whole`, and each must have a word."""
    words, is_wrapped = Words(whole).indices, judge_lines(whole).is_wrapped
    edges = find_line_edges(whole, words)
    for first, stop in pairwise(words.searchsorted([0, *accumulate(map(len, pieces))])):
        yield Lines(is_wrapped, bool(edges[first, 0]), bool(edges[stop - 1, 1]))


def find_line_edges(doc: Doc, words: NDArray[numpy.int64]) -> NDArray[numpy.bool_]:
    """Whether a line break precedes, and follows, each word. Hard-wrapped text counts as none."""
    edges = numpy.zeros((len(words), 2), dtype=bool)
    spaced = numpy.flatnonzero(numpy.diff(words) > 1)
    if not len(spaced) and CARRIED_LINES not in doc.user_data:
        return edges
    if not (lines := judge_lines(doc)).is_wrapped:
        edges[:1, 0], edges[-1:, 1] = lines.break_before, lines.break_after
        for word in spaced:
            between = doc[words[word] + 1 : words[word + 1]].text
            edges[word, 1] = edges[word + 1, 0] = between.splitlines() != [between]
    return edges


class LineBreakEvidence:
    """Counts adjacent word pairs in windows: split by a line break or not, in a mention or not."""

    def __init__(self) -> None:
        self._counts = numpy.zeros((2, 2), dtype=int)
        self._windows = 0

    def add(self, layout: Layout, gold: Mapping[Window, Iterable[tuple[Any, ...]]]) -> None:
        """`layout` holds one Doc. `gold` has each window's (label, left, right, ...) tuples."""
        breaks = find_line_edges(layout.given[0], layout.token_indices[0])[:, 1].astype(int)
        self._windows += len(gold)
        for window, targets in gold.items():
            spanned = numpy.zeros(window.length - 1, dtype=int)
            for _, left, right, *_ in targets:
                spanned[left:right] = 1
            numpy.add.at(self._counts, (breaks[window.start :][: len(spanned)], spanned), 1)

    @property
    def matter(self) -> bool:
        spaces, breaks = self._counts
        expected = breaks.sum() * spaces[1] / max(spaces.sum(), 1)
        return bool(
            breaks.sum() >= _BREAKS_A_WINDOW * self._windows
            and expected >= _FEWEST_EXPECTED
            and breaks[1] <= _SHARE_OF_EXPECTED * expected
        )
