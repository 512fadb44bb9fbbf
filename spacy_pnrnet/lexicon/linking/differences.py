"""Whether a string and a near name can be the same concept, judged by how their words differ.

A terminology shows which differences separate its concepts, and which only separate synonyms.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise, permutations
from math import log
from typing import NamedTuple, Self

from rapidfuzz.distance import Indel, Postfix, Prefix

from .knowledge_base import Name
from .name_index import GREEK, split_words

# Two words are interchangeable if this many ids have two names that differ only in those words.
_SWAPPING_IDS, _MOST_SWAPS, _SWAP_LIKENESS = 3, 3, 0.7
_MOST_NAMES_TO_LEARN_FROM = 200_000
# The chance that a difference keeps the concept, where the terminology has no example of it.
_WORD_PRIOR, _SPELLING_PRIOR = 0.1, 0.4
_NEGATIONS = frozenset(("non", "not", "no", "without", "anti"))


class Comparison(NamedTuple):
    """Each cost is minus the log of the chance that the difference keeps the concept."""

    string_likeness: list[float]  # for each word, from 0 to 1
    name_likeness: list[float]
    missing_cost: float  # of the name's words that the string lacks
    spelling_cost: float
    is_opposite: bool  # as "non-small" and "small", or "hypotension" and "hypertension"


class Differences(NamedTuple):
    swaps: dict[str, list[str]]  # the words that most often replace each word in synonyms
    word_costs: dict[str, float]  # of adding the word to a name
    spelling_costs: dict[str, float]  # by `_edit`

    @classmethod
    def learn(cls, names: Mapping[str, Sequence[Name]]) -> Self:
        """`names` are by their key."""
        added, edits = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
        fillers = defaultdict(list)
        for key in islice(names, _MOST_NAMES_TO_LEARN_FROM):
            words, kb_id = key.split(), names[key][0].kb_id
            for place, word in enumerate(words):
                rest = " ".join(words[:place] + words[place + 1 :])
                if rest in names:
                    added[word, kb_id == names[rest][0].kb_id] += 1
                if len(word) > 2 and word.isalpha():
                    fillers[rest].append((word, kb_id))
        pairs_of = defaultdict[str, set[tuple[str, ...]]](set)
        for group in (group for group in fillers.values() if len(group) > 1):
            edits.update(_count_edits(group))
            synonyms = defaultdict(list)
            for word, kb_id in group:
                synonyms[kb_id].append(word)
            # Many alternatives for one word are a list of brands, and would give too many pairs.
            for kb_id, own in synonyms.items():
                if 1 < len(own) < 10:
                    pairs_of[kb_id].update(permutations(own, 2))
        swapped = Counter(pair for pairs in pairs_of.values() for pair in pairs)
        swaps: dict[str, list[str]] = {}
        for _, (word, other) in sorted((-n, p) for p, n in swapped.items() if n >= _SWAPPING_IDS):
            if len(swaps.setdefault(word, [])) < _MOST_SWAPS:
                swaps[word].append(other)
        return cls(swaps, _costs(added, _WORD_PRIOR), _costs(edits, _SPELLING_PRIOR))

    def compare(self, words: Sequence[str], others: Sequence[str]) -> Comparison:
        pairs = [[self._match(word, other) for other in others] for word in words]
        ours, theirs = list(map(max, pairs)), list(map(max, zip(*pairs, strict=True)))
        extra, missing = (
            [word for word, (likeness, _) in zip(*side, strict=True) if not likeness]
            for side in ((words, ours), (others, theirs))
        )
        return Comparison(
            [likeness for likeness, _ in ours],
            [likeness for likeness, _ in theirs],
            sum(self.word_costs.get(word, -log(_WORD_PRIOR)) for word in missing),
            sum(cost for _, cost in ours),
            _count_negations(words) != _count_negations(others)
            or any(
                Postfix.similarity(a, b) >= max(5, min(len(a), len(b)) - 5)
                for a in extra
                for b in missing
            ),
        )

    def _match(self, word: str, other: str) -> tuple[float, float]:
        """The words' likeness, which is 0 unless they are variants, and the cost of the change."""
        if word == other:
            return 1.0, 0.0
        if other in self.swaps.get(word, ()):
            return max(_SWAP_LIKENESS, _likeness(word, other)), 0.0
        if not (likeness := _likeness(word, other)):
            return 0.0, 0.0
        cost = self.spelling_costs.get(edit := _edit(word, other), -log(_SPELLING_PRIOR))
        # Near its start, a small change often reverses a word: "atypical", "adduction".
        return (0.0, 0.0) if edit[0] == "^" and cost > log(2) else (likeness, cost)


def contradicts(text: str, name: str) -> bool:
    """Whether their numbers, letters and signs differ, even in order, or a direction does."""
    ours, theirs = (list(map(split_words, each.split(", "))) for each in (text, name))
    # A name may be inverted, as in "T cell, CD4+".
    marks = [{tuple(_marks(parts)), tuple(_marks(parts[::-1]))} for parts in (ours, theirs)]
    if marks[0].isdisjoint(marks[1]) and () not in marks[0] | marks[1]:
        return True
    if ("-" in min(marks[0])) != ("-" in min(marks[1])):
        return True
    first, second = (
        {run for w in parts for run in zip(w, w[1:], w[2:], strict=False)}
        for parts in (ours, theirs)
    )
    return any(len(run[1]) <= 6 and run[::-1] in second - first for run in first - second)


def _marks(parts: Iterable[Sequence[str]]) -> Iterator[str]:
    return (word for words in parts for word in words if is_mark(word))


def _count_negations(words: Iterable[str]) -> int:
    return sum(word in _NEGATIONS for word in words)


def is_mark(word: str) -> bool:
    return len(word) == 1 or word.isdigit() or word in GREEK


def _likeness(word: str, other: str) -> float:
    """Above 0 if the words differ only in ending or spelling, as haemorrhage and hemorrhage do."""
    if (shortest := min(len(word), len(other))) < 4 or word.isdigit():
        return 0.0
    similarity = Indel.normalized_similarity(word, other)
    shared = Prefix.similarity(word, other)
    return similarity if similarity >= 0.87 or shared >= max(4, shortest - 3) else 0.0


def _edit(word: str, other: str) -> str:
    """The letters that differ, after "^" if they are near the start, or "$" at the end."""
    start = Prefix.similarity(word, other)
    end = Postfix.similarity(word[start:], other[start:])
    parts = sorted(each[start : len(each) - end] for each in (word, other))
    return ("^" if start < 4 else "~" if end else "$") + "/".join(parts)


def _count_edits(group: Sequence[tuple[str, str]]) -> Iterator[tuple[str, bool]]:
    """Compare only neighbours in alphabetical order, from either end, since a group can be huge."""
    pairs = {*pairwise(sorted(group)), *pairwise(sorted(group, key=lambda each: each[0][::-1]))}
    for (word, kb_id), (other, its_id) in pairs:
        if word != other and _likeness(word, other):
            yield _edit(word, other), kb_id == its_id


def _costs(counts: Counter[tuple[str, bool]], prior: float) -> dict[str, float]:
    totals = {key: counts[key, True] + counts[key, False] for key, _ in sorted(counts)}
    return {key: round(-log((counts[key, True] + prior) / (n + 1)), 2) for key, n in totals.items()}
