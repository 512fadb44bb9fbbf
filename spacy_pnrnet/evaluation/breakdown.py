"""Scores by label, length, nesting, gaps and attribute. See docs/reference/scores.md."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..data.annotations.mentions import Key, Mention
from ..data.annotations.nesting import find_depths, find_roles
from ..model.windows import cut_windows
from ..pipeline.scorer import has_both_sides, score_ids, shape_of, tally, tally_attributes, total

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
        self.shapes: dict[str, PRFScore] = {}
        self.values: dict[str, PRFScore] = {}
        self.values_on_found: dict[str, PRFScore] = {}
        self.ids, self.ids_on_found, self.gold_without_id = PRFScore(), PRFScore(), 0
        self.localisation = PRFScore()
        self.classification = PRFScore()
        self.by_document: list[tuple[int, int, int]] = []  # right, wrong and missed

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
        both = {m.key for m in gold} & {m.key for m in predicted}
        self.by_document.append((len(both), len(predicted) - len(both), len(gold) - len(both)))
        tally(gold, predicted, shape_of, self.shapes)
        tally_attributes(gold, predicted, self.values)
        wanted, given = ([m for m in side if m.key in both] for side in (gold, predicted))
        tally_attributes(wanted, given, self.values_on_found)
        self.ids += score_ids(gold, predicted)
        self.ids_on_found += score_ids(wanted, given)
        self.gold_without_id += sum(not mention.kb_id for mention in gold)
        tally(gold, predicted, length, self.lengths)
        roles = _by_key(find_roles, predicted, gold)
        tally(gold, predicted, lambda mention: roles[mention.key], self.nesting)
        depths = _by_key(find_depths, predicted, gold)
        tally(gold, predicted, lambda mention: depths[mention.key], self.depths)
        self.localisation.score_set({m.fragments for m in predicted}, {m.fragments for m in gold})
        expected, found = labels_by_window(gold), labels_by_window(predicted)
        self.classification += PRFScore(
            tp=(expected & found).total(),
            fp=(found - expected).total(),
            fn=(expected - found).total(),
        )

    @property
    def f1(self) -> float:
        return total(self.labels).fscore

    def to_dict(self) -> dict[str, Any]:
        def row(score: PRFScore) -> dict[str, float]:
            return {
                **score.to_dict(),
                "gold": score.tp + score.fn,
                "predicted": score.tp + score.fp,
            }

        ids = {
            "on_found": row(self.ids_on_found),
            "end_to_end": row(self.ids),
            "gold_without_id": self.gold_without_id,
        }
        return {
            "overall": row(total(self.labels)),
            "localisation": row(self.localisation),
            "classification": row(self.classification),
            "discontinuous": row(self.shapes.get("discontinuous", PRFScore())),
            "by_label": {label: row(self.labels[label]) for label in sorted(self.labels)},
            "by_length": {name: row(score) for name, score in self.lengths.items()},
            "by_nesting": {name: row(score) for name, score in self.nesting.items()},
            "by_depth": {depth: row(self.depths[depth]) for depth in sorted(self.depths, key=int)},
            "by_attribute": {
                value: {
                    "on_found": row(self.values_on_found.get(value, PRFScore())),
                    "end_to_end": row(self.values[value]),
                }
                for value in sorted(self.values)
            },
            "ids": ids if has_both_sides(self.ids) else None,
        }


def _by_key(describe: Callable, *sides: Sequence[Mention]) -> dict[Key, str]:
    """Apply `describe` to each side (predicted, gold). For a shared mention, the last wins."""
    return {
        mention.key: str(value)
        for side in sides
        for mention, value in zip(side, describe(side), strict=True)
    }
