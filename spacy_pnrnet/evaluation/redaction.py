"""Per-label thresholds for redaction, chosen for a target recall of the gold's characters."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy

from ..data.annotations.mentions import Mention

LOWEST_THRESHOLD = 0.005
_STEPS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01)


class Cover(NamedTuple):
    thresholds: dict[str, float]
    recall: dict[str, float]  # the share of each gold label's characters that they cover


def choose_thresholds(
    pairs: Iterable[tuple[Sequence[Mention], Sequence[Mention]]],
    labels: Sequence[str],
    wanted: float,
    usual: float,
) -> Cover:
    """The highest thresholds, up to `usual`, that give each label a character recall of `wanted`.

    If that is out of reach, the best possible recall is the target. `pairs` are each Doc's gold and
    its predictions at the lowest threshold. A prediction of any label covers a character. A label
    that the gold lacks keeps the lowest threshold.
    """
    rows, owners = [], []
    for gold, found in pairs:
        best = numpy.zeros((max((m.end for m in gold), default=0), len(labels)))
        for mention in (m for m in found if m.label in labels):
            for start, end in mention.fragments:
                column = best[start:end, labels.index(mention.label)]
                numpy.maximum(column, 1 if mention.score is None else mention.score, out=column)
        for mention in gold:
            rows += [best[start:end] for start, end in mention.fragments]
            owners += [mention.label] * sum(end - start for start, end in mention.fragments)
    scores, (names, owner) = numpy.concatenate(rows), numpy.unique(owners, return_inverse=True)

    def recall(thresholds: numpy.ndarray) -> numpy.ndarray:
        return numpy.bincount(owner, (scores >= thresholds).any(axis=1)) / numpy.bincount(owner)

    chosen = numpy.full(len(labels), LOWEST_THRESHOLD)
    needed = recall(chosen).clip(max=wanted)
    for number in (place for place, label in enumerate(labels) if label in names):
        for step in (usual, *(step for step in _STEPS if step < usual), LOWEST_THRESHOLD):
            chosen[number] = step
            if (recall(chosen) >= needed).all():
                break
    reached = dict(zip(names.tolist(), recall(chosen).tolist(), strict=True))
    return Cover(dict(zip(labels, chosen.tolist(), strict=True)), reached)
