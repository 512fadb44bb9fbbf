"""A lexicon's matches, as marks on the network's words and spans."""

from collections.abc import Sequence

import numpy
import torch
from numpy.typing import NDArray

from ...network.matches import FIRST, GOLD, INNER, INSIDE, LAST, LISTED, MARKS, OUTER, PLACES
from ..shim import NetworkShim
from .layout import Layout
from .whole_doc import find_matches

# A row for each match: its first and last word among the T, whether its start and its end are in
# this Doc (and not in a neighbouring piece), its label's index, and its two marks.
Placed = NDArray[numpy.int64]
_COLUMNS = 7


def place_matches(layout: Layout, shim: NetworkShim, is_train: bool) -> Placed | None:
    """None if the network reads no lexicon."""
    if not (labels := shim.network.sizes.match_labels):
        return None
    numbers = {label: number for number, label in enumerate(labels)}
    parts = [numpy.zeros((0, _COLUMNS), dtype=numpy.int64)]
    for doc, words, offset in zip(layout.given, layout.token_indices, layout.offsets, strict=False):
        if shim.lexicon is None or not len(words):
            continue
        rows = [
            (start, end, numbers[label], INNER if is_inner else OUTER, GOLD if is_gold else LISTED)
            for start, end, label, is_gold, is_inner in find_matches(
                doc, shim.lexicon, shim.spans_key, is_train
            )
            if label in numbers
        ]
        if rows:
            starts, lengths = doc.to_array(["IDX", "LENGTH"])[words].astype(numpy.int64).T
            parts.append(_on_words(rows, starts, starts + lengths, offset))
    return numpy.concatenate(parts)


def _on_words(
    rows: Sequence[tuple[int, ...]], starts: NDArray, ends: NDArray, offset: int
) -> Placed:
    start, end, *rest = numpy.array(rows, dtype=numpy.int64).T
    first, last = ends.searchsorted(start, "right"), starts.searchsorted(end) - 1
    placed = numpy.stack([offset + first, offset + last, start >= 0, end <= ends[-1], *rest], 1)
    return placed[first <= last]


def drop_matches(placed: Placed, share: float) -> Placed:
    """Dropout by span: otherwise a term-list match and a gold match would cover for each other."""
    extents, owners = numpy.unique(placed[:, :2], axis=0, return_inverse=True)
    return placed[(torch.rand(len(extents)) >= share).numpy()[owners.reshape(-1)]]


def mark_matches(placed: Placed, count: int, labels: int, depth: int) -> tuple[NDArray, NDArray]:
    """`TokenInputs.word_matches` and `span_matches`, for `count` words and `depth` levels."""
    words = numpy.zeros((count, labels, len(PLACES), len(MARKS)), dtype=bool)
    spans = numpy.zeros((count, depth, labels, len(MARKS)), dtype=bool)
    for first, last, has_start, has_end, label, *marks in placed.tolist():
        for mark in marks:
            words[first : last + 1, label, INSIDE, mark] = True
            words[first, label, FIRST, mark] |= bool(has_start)
            words[last, label, LAST, mark] |= bool(has_end)
            # A match too long for the pyramid marks its first L words, as long gold mentions do.
            if has_start and (has_end or last - first >= depth - 1):
                spans[first, min(last - first, depth - 1), label, mark] = True
    return words.reshape(count, labels, -1), spans
