"""95% confidence intervals, by bootstrap resampling of the documents."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Counts = Sequence[tuple[int, int, int]]  # each document's true positives, false positives, misses
_DRAWS = 2000
# Minimum documents with mentions: fewer say too little about variation between documents.
FEWEST_FOR_INTERVAL, FEWEST_FOR_VERDICT = 6, 10


def f1_interval(counts: Counts) -> list[float] | None:
    documents = sum(map(any, counts))
    return _middle(_draw_f1(counts), documents) if documents >= FEWEST_FOR_INTERVAL else None


def gain_interval(ours: Counts, theirs: Counts) -> list[float] | None:
    """A paired bootstrap of the difference in F1: both systems are scored on each resample."""
    documents = sum(any(one + other) for one, other in zip(ours, theirs, strict=True))
    if documents < FEWEST_FOR_VERDICT:
        return None
    return _middle(_draw_f1(ours) - _draw_f1(theirs), documents)


def _draw_f1(counts: Counts) -> NDArray[numpy.float64]:
    """F1 on each resample. The seed is fixed, so inputs of equal length get the same resamples."""
    table, random = numpy.array(counts), numpy.random.default_rng(0)
    draws = (random.integers(len(table), size=len(table)) for _ in range(_DRAWS))
    right, wrong, missed = numpy.array([table[draw].sum(axis=0) for draw in draws]).T
    return 2 * right / numpy.maximum(2 * right + wrong + missed, 1)


def _middle(values: NDArray[numpy.float64], documents: int) -> list[float]:
    """A percentile interval, widened by Student's t since few documents understate variance."""
    tail = ndtr(stdtrit(documents - 1, 0.025) * (documents / (documents - 1)) ** 0.5)
    return numpy.quantile(values, [tail, 1 - tail]).tolist()
