"""Precision-recall curves by label, and a calibration (reliability) curve."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ..data.annotations.mentions import Mention

LOWEST_SCORE = 0.02
_STEPS, _BINS = 50, 10


class Point(NamedTuple):
    threshold: float
    precision: float
    recall: float


class Bin(NamedTuple):
    score: float  # the mean score
    right: float  # the share of predictions that are correct
    size: int


class Curves:
    """Accumulates the predictions that score at least LOWEST_SCORE, a Doc at a time."""

    def __init__(self) -> None:
        self._gold: Counter[str] = Counter()
        self._found: defaultdict[str, list[tuple[float | None, bool]]] = defaultdict(list)

    def add(self, gold: Sequence[Mention], predicted: Sequence[Mention]) -> None:
        self._gold.update(mention.label for mention in gold)
        missed = {mention.key: mention for mention in gold}
        for mention in predicted:
            is_right = missed.pop(mention.key, None) is not None
            self._found[mention.label].append((mention.score, is_right))

    def by_label(self) -> dict[str, list[Point]]:
        """From the highest threshold down. A mention with no score passes them all."""
        return {label: self._trace(label) for label in sorted(self._gold)}

    def _trace(self, label: str) -> list[Point]:
        kept, right = [0] * (_STEPS + 1), [0] * (_STEPS + 1)
        for score, is_right in self._found[label]:
            step = 0 if score is None else _STEPS - min(int(score * _STEPS), _STEPS)
            kept[step] += 1
            right[step] += is_right
        totals = enumerate(zip(accumulate(kept), accumulate(right), strict=True))
        return [
            Point((_STEPS - step) / _STEPS, hits / count, hits / self._gold[label])
            for step, (count, hits) in totals
            if kept[step]
        ]

    def calibration(self) -> list[Bin]:
        bins = defaultdict(list)
        for found in self._found.values():
            for score, is_right in found:
                if score is not None:
                    bins[min(int(score * _BINS), _BINS - 1)].append((score, is_right))
        return [
            Bin(sum(s for s, _ in each) / len(each), sum(r for _, r in each) / len(each), len(each))
            for _, each in sorted(bins.items())
        ]
