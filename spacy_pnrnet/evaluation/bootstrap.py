"""95% intervals, from drawing the documents again with replacement."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

Counts = Sequence[tuple[int, int, int]]  # each document's right, wrong and missed mentions
_DRAWS = 2000


def f1_interval(counts: Counts) -> list[float] | None:
    """None for a single document, which shows nothing of how documents differ."""
    return _middle(_draw_f1(counts)) if len(counts) > 1 else None


def gain_interval(ours: Counts, theirs: Counts) -> list[float] | None:
    """Of the difference in F1. Both are scored on each draw, so what they share cancels out."""
    return _middle(_draw_f1(ours) - _draw_f1(theirs)) if len(ours) > 1 else None


def _draw_f1(counts: Counts) -> NDArray[numpy.float64]:
    """The seed is fixed, so as many documents give the same draws."""
    table, random = numpy.array(counts), numpy.random.default_rng(0)
    draws = (random.integers(len(table), size=len(table)) for _ in range(_DRAWS))
    right, wrong, missed = numpy.array([table[draw].sum(axis=0) for draw in draws]).T
    return 2 * right / numpy.maximum(2 * right + wrong + missed, 1)


def _middle(values: NDArray[numpy.float64]) -> list[float]:
    return numpy.quantile(values, [0.025, 0.975]).tolist()
