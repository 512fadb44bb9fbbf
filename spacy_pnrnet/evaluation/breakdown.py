"""Scores by kind of error, length, nesting and depth. docs/commands.md defines each."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..nesting import find_depths
from ..windows import cut_windows
from .scorer import Mention, tally, total

# The paper's Table 3, by the shortest length in each.
LENGTHS = {1: "1", 2: "2", 3: "3", 4: "4", 5: "5", 6: "6-8", 9: "9-16", 17: "17+"}
NESTING = ("outermost", "inner", "flat")


class Breakdown:
    """Accumulates one system's scores, a Doc at a time."""

    def __init__(self) -> None:
        self.labels: dict[str, PRFScore] = {}
        self.lengths = {name: PRFScore() for name in LENGTHS.values()}
        self.nesting = {name: PRFScore() for name in NESTING}
        self.depths: dict[str, PRFScore] = {}
        self.localisation = PRFScore()
        self.classification = PRFScore()

    def add(self, reference: Doc, gold: Sequence[Mention], predicted: Sequence[Mention]) -> None:
        words = [token for token in reference if not token.is_space]
        starts = [word.idx for word in words]
        window_starts = [starts[cut.start] for cut in cut_windows([word.text for word in words])]

        def length(mention: Mention) -> str:
            count = bisect_left(starts, mention.end) - bisect_right(starts, mention.start) + 1
            return LENGTHS[max(shortest for shortest in LENGTHS if shortest <= max(count, 1))]

        def labels_by_window(mentions: Iterable[Mention]) -> Counter[tuple[int, str]]:
            return Counter((bisect_right(window_starts, m.start), m.label) for m in mentions)

        tally(gold, predicted, lambda mention: mention.label, self.labels)
        tally(gold, predicted, length, self.lengths)
        roles = nesting_roles(predicted) | nesting_roles(gold)
        tally(gold, predicted, roles.__getitem__, self.nesting)
        depths = _depths(predicted) | _depths(gold)
        tally(gold, predicted, depths.__getitem__, self.depths)
        self.localisation.score_set({m[:2] for m in predicted}, {m[:2] for m in gold})
        expected, found = labels_by_window(set(gold)), labels_by_window(predicted)
        self.classification += PRFScore(
            tp=(expected & found).total(),
            fp=(found - expected).total(),
            fn=(expected - found).total(),
        )

    def to_dict(self) -> dict[str, Any]:
        def row(score: PRFScore) -> dict[str, float]:
            return {**score.to_dict(), "gold": score.tp + score.fn}

        return {
            "overall": row(total(self.labels)),
            "localisation": row(self.localisation),
            "classification": row(self.classification),
            "by_label": {label: row(self.labels[label]) for label in sorted(self.labels)},
            "by_length": {name: row(score) for name, score in self.lengths.items()},
            "by_nesting": {name: row(score) for name, score in self.nesting.items()},
            "by_depth": {depth: row(self.depths[depth]) for depth in sorted(self.depths, key=int)},
        }


def _depths(mentions: Sequence[Mention]) -> dict[Mention, str]:
    return dict(zip(mentions, map(str, find_depths(mentions)), strict=True))


def nesting_roles(mentions: Iterable[Mention]) -> dict[Mention, str]:
    """Inner if a longer mention contains it, else outermost if it contains one, else flat."""
    mentions = list(mentions)
    roles = {}
    still_open: list[tuple[int, int]] = []
    for start, end in sorted({m[:2] for m in mentions}, key=lambda e: (e[0], -e[1])):
        still_open = [extent for extent in still_open if extent[1] > start]
        containers = [extent for extent in still_open if extent[1] >= end]
        roles[start, end] = "inner" if containers else "flat"
        roles.update({extent: "outermost" for extent in containers if roles[extent] == "flat"})
        still_open.append((start, end))
    return {mention: roles[mention.start, mention.end] for mention in mentions}
