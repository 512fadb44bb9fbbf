"""The shape of the gold: which labels nest in which, and whether any mentions cross."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any, Protocol, Self, TypeVar

from spacy.tokens import Doc

from ..annotations.mentions import Mention, Range
from ..annotations.span_groups import get_coverage, mentions

Pair = tuple[str, str]
# Of each of two labels, in Docs that are complete for both, before absence counts as a rule.
_ENOUGH_MENTIONS = 30
_PAIRS_NAMED = 6
# After little training, a network likes "failure" better than the "renal failure" around it.
WHOLE_SCORE = 0.5


class Labelled(Protocol):
    @property
    def fragments(self) -> tuple[Range, ...]: ...
    @property
    def label(self) -> str: ...


class Scored(Labelled, Protocol):
    @property
    def score(self) -> Any: ...


Found = TypeVar("Found", bound=Scored)


@dataclass(frozen=True)
class Shape:
    """It holds labels only. A mention with a gap neither shapes it nor is held to it."""

    known: frozenset[Pair] = frozenset()  # sorted pairs with enough gold; the others are free
    nests: frozenset[Pair] = frozenset()  # an outer label and an inner one
    shares: frozenset[Pair] = frozenset()  # sorted pairs that have had the same extent
    crosses: bool = False

    def allows(self, first: Labelled, second: Labelled) -> bool:
        """For two that overlap, in reading order."""
        if (pair := _sorted(first.label, second.label)) not in self.known:
            return True
        if first.fragments == second.fragments:
            return pair in self.shares
        return self.crosses if _cross(first, second) else (first.label, second.label) in self.nests

    def keep(self, found: Sequence[Found]) -> list[Found]:
        """Those that fit with all the likelier ones that are kept, in their order.

        But one that reaches `WHOLE_SCORE` beats its own parts, where they have its label.
        Up to that score, filtering the result by a threshold gives what filtering first would.
        """
        rivals: dict[int, list[int]] = {}
        lost: set[int] = set()
        for a, b in _overlaps(found) if self.known else ():
            first, second = found[a], found[b]
            if not self.allows(first, second):
                rivals.setdefault(a, []).append(b)
                rivals.setdefault(b, []).append(a)
                if first.score >= WHOLE_SCORE and _is_part(second, first):
                    lost.add(b)
        for index in sorted(rivals, key=lambda i: (-found[i].score, _order(found[i]))):
            if index not in lost:
                lost.update(rivals[index])
        return [each for index, each in enumerate(found) if index not in lost]

    def widened(self, gold: Sequence[Labelled]) -> Self:
        """With what one text's mentions show."""
        nests, shares, crosses = set(), set(), self.crosses
        for first, second in ((gold[a], gold[b]) for a, b in _overlaps(gold)):
            if first.fragments == second.fragments:
                shares.add(_sorted(first.label, second.label))
            elif _cross(first, second):
                crosses = True
            else:
                nests.add((first.label, second.label))
        return replace(self, nests=self.nests | nests, shares=self.shares | shares, crosses=crosses)

    def __str__(self) -> str:
        if not self.known:
            return "free, with too little complete gold to tell"
        nests = [f"{inner} in {outer}" for outer, inner in sorted(self.nests)]
        shares = [f"{a} with {b}" for a, b in sorted(self.shares) if a != b]
        labels = sorted({label for pair in self.known for label in pair})
        return "; ".join(
            [
                f"nests only {_some(nests)}" if nests else "no nesting",
                f"shares an extent only {_some(shares)}" if shares else "no shared extents",
                "mentions may cross" if self.crosses else "no crossing",
                f"held for {_some(labels)}",
            ]
        )

    def to_json(self) -> dict[str, Any]:
        pairs = {"known": self.known, "nests": self.nests, "shares": self.shares}
        return {name: sorted(map(list, each)) for name, each in pairs.items()} | {
            "crosses": self.crosses
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        known, nests, shares = (
            frozenset((a, b) for a, b in saved[name]) for name in ("known", "nests", "shares")
        )
        return cls(known, nests, shares, saved["crosses"])


class ShapeEvidence:
    """All that people marked shows what occurs. Only their complete gold shows what does not."""

    def __init__(self, start: Shape):
        self._seen = start
        # The mentions of each label, by the labels that their Docs are complete for.
        self._counts: dict[frozenset[str] | None, Counter[str]] = {}

    def add(self, doc: Doc, spans_key: str) -> None:
        gold, coverage = marked_by_people(doc, spans_key), get_coverage(doc, spans_key)
        self._seen = self._seen.widened(gold)
        if not coverage.partial:
            whole = (mention.label for mention in gold if not mention.gaps)
            self._counts.setdefault(coverage.labels, Counter()).update(whole)

    def conclude(self, new_labels: Collection[str]) -> Shape:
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


def _overlaps(found: Sequence[Labelled]) -> Iterator[tuple[int, int]]:
    """The indices of each two without gaps that overlap, in reading order."""
    whole = (index for index, each in enumerate(found) if len(each.fragments) == 1)
    still_open: list[int] = []
    for index in sorted(whole, key=lambda i: _order(found[i])):
        start = found[index].fragments[0][0]
        still_open = [i for i in still_open if found[i].fragments[0][1] > start]
        yield from ((earlier, index) for earlier in still_open)
        still_open.append(index)


def _order(each: Labelled) -> tuple[int, int, str]:
    ((start, end),) = each.fragments
    return start, -end, each.label


def _cross(first: Labelled, second: Labelled) -> bool:
    return second.fragments[0][1] > first.fragments[0][1]


def _is_part(second: Labelled, first: Labelled) -> bool:
    is_inside = first.fragments != second.fragments and not _cross(first, second)
    return is_inside and first.label == second.label


def _sorted(a: str, b: str) -> Pair:
    return (a, b) if a <= b else (b, a)


def _some(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _PAIRS_NAMED} more" if len(names) > _PAIRS_NAMED else ""
    return ", ".join(names[:_PAIRS_NAMED]) + more
