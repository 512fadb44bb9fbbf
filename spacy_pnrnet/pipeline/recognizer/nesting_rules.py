"""Nesting rules, learned from gold: which labels nest in which, and whether mentions cross."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement, product
from typing import Any, Self

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ...data.annotations.mentions import Mention, reading_order
from ...data.annotations.span_groups import get_coverage, mentions
from ...network.decode import DecodedSpans

Pair = tuple[str, str]
# Two labels get a rule only if complete gold has this many mentions of each.
_ENOUGH_MENTIONS = 30
_PAIRS_NAMED = 6
_PAIR_FIELDS = ("known", "nests", "shares")
_NESTS, _SHARES, _CROSSES = range(3)
# After little training, a network likes "failure" better than the "renal failure" around it.
WHOLE_SCORE = 0.5


@dataclass(frozen=True)
class NestingRules:
    """The rules name labels only, and ignore discontinuous mentions."""

    known: frozenset[Pair] = frozenset()  # sorted pairs with enough gold; the others are free
    nests: frozenset[Pair] = frozenset()  # an outer label and an inner one
    shares: frozenset[Pair] = frozenset()  # sorted pairs that have had the same extent
    crosses: bool = False

    def keep(self, found: DecodedSpans, labels: Sequence[str]) -> NDArray[numpy.bool_]:
        """Which mentions to keep. They are in reading order.

        Of two that break a rule, the likelier stays. The exception is a mention that scores at
        least `WHOLE_SCORE`: it wins over any part of itself that has the same label.
        """
        classes, left, right, gaps, scores, _ = found
        whole = numpy.flatnonzero(gaps == 0)
        first, second = (whole[side] for side in _overlaps(left[whole], right[whole] + 1))
        is_same = (left[first] == left[second]) & (right[first] == right[second])
        relations = numpy.where(
            is_same, _SHARES, numpy.where(right[second] > right[first], _CROSSES, _NESTS)
        )
        clash = _forbidden(self, tuple(labels))[relations, classes[first], classes[second]]
        first, second, relations = first[clash], second[clash], relations[clash]
        is_first_likelier = scores[first] >= scores[second]
        winners, losers = numpy.where(is_first_likelier, [first, second], [second, first])
        order = numpy.lexsort((winners, -scores[winners]))
        is_part = (relations == _NESTS) & (classes[first] == classes[second])
        is_part &= scores[first] >= WHOLE_SCORE
        while True:
            lost = set(second[is_part].tolist())
            for winner, loser in zip(winners[order].tolist(), losers[order].tolist(), strict=True):
                if winner not in lost:
                    lost.add(loser)
            kept = numpy.ones(len(scores), dtype=bool)
            kept[list(lost)] = False
            if kept[first[is_part]].all():
                return kept
            is_part &= kept[first]  # A mention that is removed does not take its parts with it.

    def widened(self, gold: Iterable[Mention]) -> Self:
        """The rules, relaxed to allow these gold mentions."""
        nests, shares, crosses = set(), set(), self.crosses
        whole = sorted((mention for mention in gold if not mention.gaps), key=reading_order)
        starts, ends = numpy.array([m.fragments[0] for m in whole], dtype=int).reshape(-1, 2).T
        for a, b in zip(*_overlaps(starts, ends), strict=True):
            first, second = whole[a], whole[b]
            if first.fragments == second.fragments:
                shares.add(_sorted(first.label, second.label))
            elif second.end > first.end:
                crosses = True
            else:
                nests.add((first.label, second.label))
        return replace(self, nests=self.nests | nests, shares=self.shares | shares, crosses=crosses)

    def __str__(self) -> str:
        if not self.known:
            return "no rules, since there is too little complete gold"
        nests = [f"{inner} in {outer}" for outer, inner in sorted(self.nests)]
        shares = [f"{a} with {b}" for a, b in sorted(self.shares) if a != b]
        labels = sorted({label for pair in self.known for label in pair})
        return "; ".join(
            [
                f"nests only {_some(nests)}" if nests else "no nesting",
                f"shares an extent only {_some(shares)}" if shares else "no shared extents",
                "mentions may cross" if self.crosses else "no crossing",
                f"applied to {_some(labels)}",
            ]
        )

    def to_json(self) -> dict[str, Any]:
        pairs = {name: sorted(map(list, getattr(self, name))) for name in _PAIR_FIELDS}
        return pairs | {"crosses": self.crosses}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        pairs = {name: frozenset(map(tuple, saved[name])) for name in _PAIR_FIELDS}
        return cls(**pairs, crosses=saved["crosses"])


class NestingEvidence:
    """Any gold can show that labels nest. Only complete gold can show that they do not."""

    def __init__(self, start: NestingRules):
        self._seen = start
        # The mentions of each label, by the labels that their Docs are complete for.
        self._counts: dict[frozenset[str] | None, Counter[str]] = {}

    def add(self, doc: Doc, spans_key: str) -> None:
        gold, coverage = marked_by_people(doc, spans_key), get_coverage(doc, spans_key)
        self._seen = self._seen.widened(gold)
        if not coverage.partial:
            whole = (mention.label for mention in gold if not mention.gaps)
            self._counts.setdefault(coverage.labels, Counter()).update(whole)

    def conclude(self, new_labels: Collection[str]) -> NestingRules:
        """A pair of labels that the network knew already gets no new rule."""
        labels = sorted({label for counts in self._counts.values() for label in counts})
        pairs = combinations_with_replacement(labels, 2)
        known = {p for p in pairs if any(map(new_labels.__contains__, p)) and self._is_enough(p)}
        return replace(self._seen, known=self._seen.known | known)

    def _is_enough(self, pair: Pair) -> bool:
        both = [c for covered, c in self._counts.items() if covered is None or covered >= {*pair}]
        return all(sum(counts[label] for counts in both) >= _ENOUGH_MENTIONS for label in pair)


def marked_by_people(doc: Doc, spans_key: str) -> list[Mention]:
    coverage = get_coverage(doc, spans_key)
    return [
        mention
        for mention in (mentions(doc, spans_key) if coverage.is_by_people else ())
        if mention.score is None or mention.label not in coverage.by_machine
    ]


def _overlaps(starts: NDArray, ends: NDArray) -> tuple[NDArray, NDArray]:
    """The indices of each two that overlap, the earlier first. `starts` are sorted."""
    places = numpy.arange(len(starts))
    counts = (starts.searchsorted(ends) - places - 1).clip(min=0)
    first = places.repeat(counts)
    return first, numpy.arange(len(first)) + (places + 1 + counts - counts.cumsum())[first]


@lru_cache(16)
def _forbidden(rules: NestingRules, labels: tuple[str, ...]) -> NDArray[numpy.bool_]:
    """By how two mentions overlap, the earlier one's class, and the later one's."""
    table = numpy.zeros((3, len(labels) + 1, len(labels) + 1), dtype=bool)
    for (a, outer), (b, inner) in product(enumerate(labels, start=1), repeat=2):
        if (pair := _sorted(outer, inner)) in rules.known:
            allowed = (outer, inner) in rules.nests, pair in rules.shares, rules.crosses
            table[:, a, b] = numpy.logical_not(allowed)
    return table


def _sorted(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _PAIRS_NAMED} more" if len(names) > _PAIRS_NAMED else ""
    return ", ".join(names[:_PAIRS_NAMED]) + more
