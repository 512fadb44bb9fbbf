"""Candidate generation: the ids that a string may refer to, and ranking features for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from itertools import permutations
from math import log, log1p
from typing import Any, NamedTuple, Self

from rapidfuzz.distance import Indel, Prefix

from .knowledge_base import KnowledgeBase, Name
from .name_index import NameIndex, name_key, split_words

_NEAREST_NAMES, _MOST_CANDIDATES, _CACHED_STRINGS = 20, 10, 10_000
_SUITED = 0.1  # below this, the gold seldom or never gives the label to ids of that kind
# Two words are interchangeable if this many ids have two names that differ only in those words.
_SWAPPING_IDS, _MOST_SWAPS = 3, 3
_SWAP, _MOST_WORDS_TO_SWAP = 0.7, 6  # such words' similarity; the longest string to reword


class Evidence(NamedTuple):
    """Ranking features for one id, computed from its closest name to the string."""

    cosine: float
    same_key: float  # equal, ignoring word order and plurals
    same_words: float  # equal, ignoring case and punctuation
    string_covered: float  # the share of the string's words in the name, weighted by rarity
    name_covered: float
    all_covered: float  # every word on each side has a similar word on the other
    other_number: float  # they differ in a number or single letter: "type 1" and "type 2"
    swapped: float  # the name was reached by swapping a word
    other_case: float  # a short name is in capitals, but the string is in lower case
    preferred: float
    gold_name: float  # the name comes from the gold, not the terminology
    gold_choice: float  # the id's share of the gold's links for this exact string
    gold_uses: float  # the log of how often the gold uses the id with this label
    gold_other_label: float  # the gold uses the id, but never with this label
    unsuited: float  # minus the log of KnowledgeBase.suits


class Candidate(NamedTuple):
    kb_id: str
    name: str  # the id's closest name to the string
    evidence: Evidence


class _Hit(NamedTuple):
    key: str
    is_gold: bool
    cosine: float
    string_covered: float
    name_covered: float
    all_covered: bool
    other_number: bool
    swapped: bool

    @property
    def closeness(self) -> float:
        return self.cosine + self.string_covered + self.name_covered - 0.1 * self.swapped


class CandidateGenerator:
    def __init__(self, kb: KnowledgeBase, saved: Mapping[str, Any] | None = None):
        """`saved` is from `to_dict`, for a knowledge base with the same terminology."""
        self.kb = kb
        self._keys = saved["keys"] if saved else [name_key(name.text) for name in kb.listed]
        self._listed = _group(self._keys, kb.listed)
        self._gold = _group((name_key(name.text) for name in kb.gold), kb.gold)
        keys = list(self._listed)
        self._index = NameIndex.from_dict(saved["index"], keys) if saved else NameIndex(keys)
        is_larger = len(keys) > len(self._gold)
        self._gold_index = NameIndex(list(self._gold), self._index if is_larger else None)
        self._swaps = saved["swaps"] if saved else _find_swaps(self._keys, kb.listed)
        self._word_counts = Counter(" ".join([*keys, *self._gold]).split())
        self._uses: dict[str, Counter[str]] = {}  # by id, and then by label
        for name, count in kb.gold.items():
            self._uses.setdefault(name.kb_id, Counter())[name.label] += count
        self._remembered = lru_cache(_CACHED_STRINGS)(self._find)

    def __call__(
        self, text: str, label: str | None = None, *, without: Set[Name] = frozenset()
    ) -> Sequence[Candidate]:
        """Candidates, closest first. With a label, only ids that may have that label.

        without: One training document's names, to leave out of the gold counts (leave-one-out).
        """
        return self._find(text, label, without) if without else self._remembered(text, label)

    def _find(
        self, text: str, label: str | None, without: Set[Name] = frozenset()
    ) -> tuple[Candidate, ...]:
        key, words, found = name_key(text), split_words(text), dict[str, Candidate]()
        votes: Counter[str] = Counter()
        for name in self._gold.get(key, ()):
            if label in (None, name.label):
                votes[name.kb_id] += self.kb.gold[name] - (name in without)
        for hit in self._search(text, key, label):
            if len(found) >= _MOST_CANDIDATES and hit.key != key:
                break
            names = (self._gold if hit.is_gold else self._listed)[hit.key]
            for name in sorted(names, key=lambda name: _distance(name.text, text)):
                if name.kb_id in found or (hit.is_gold and self.kb.gold[name] <= (name in without)):
                    continue
                if not (suits := self._suits(name.kb_id, label)):
                    continue
                own_uses, all_uses = self._count_uses(name.kb_id, label, without)
                evidence = Evidence(
                    cosine=hit.cosine,
                    same_key=hit.key == key,
                    same_words=hit.key == key and split_words(name.text) == words,
                    string_covered=hit.string_covered,
                    name_covered=hit.name_covered,
                    all_covered=hit.all_covered,
                    other_number=hit.other_number,
                    swapped=hit.swapped,
                    other_case=len(key) <= 5 and name.text.isupper() and text.islower(),
                    preferred=not hit.is_gold and name.text == self.kb.name_of(name.kb_id),
                    gold_name=hit.is_gold,
                    gold_choice=votes[name.kb_id] / (votes.total() or 1),
                    gold_uses=log1p(own_uses),
                    gold_other_label=all_uses > own_uses == 0,
                    unsuited=-log(suits),
                )
                found[name.kb_id] = Candidate(name.kb_id, name.text, evidence)
        return tuple(found.values())

    def _suits(self, kb_id: str, label: str | None) -> float:
        return 1.0 if label is None else self.kb.suits(kb_id, label)

    def _count_uses(self, kb_id: str, label: str | None, without: Set[Name]) -> tuple[int, int]:
        """How often the gold uses the id with this label, and with any label."""
        if not (uses := self._uses.get(kb_id)):
            return 0, 0
        if without:
            uses = uses - Counter(name.label for name in without if name.kb_id == kb_id)
        return uses.total() if label is None else uses[label], uses.total()

    def _search(self, text: str, key: str, label: str | None) -> list[_Hit]:
        """Fuzzy search runs only if the terminology has no exact match, which halves the time."""
        if any(self._suits(name.kb_id, label) > _SUITED for name in self._listed.get(key, ())):
            sources = (False, True) if key in self._gold else (False,)
            return [_Hit(key, is_gold, 1.0, 1.0, 1.0, True, False, False) for is_gold in sources]
        hits: dict[tuple[str, bool], _Hit] = {}
        for query in dict.fromkeys([key, name_key(text.replace("-", "")), *self._reword(key)]):
            limit = _NEAREST_NAMES if query == key else _NEAREST_NAMES // 4
            for is_gold, index in ((False, self._index), (True, self._gold_index)):
                for other, cosine in index.nearest(query, limit):
                    compared = self._compare(query.split(), other.split())
                    hit = _Hit(other, is_gold, cosine, *compared, swapped=query != key)
                    if hit.closeness > hits.setdefault((other, is_gold), hit).closeness:
                        hits[other, is_gold] = hit
        return sorted(hits.values(), key=lambda hit: (-round(hit.closeness, 4), hit.is_gold))

    def _reword(self, key: str) -> Iterator[str]:
        """The key with one word swapped, as "kidney" for "renal"."""
        words = key.split()
        if key in self._listed or len(words) > _MOST_WORDS_TO_SWAP:
            return
        for place, word in enumerate(words):
            for other in self._swaps.get(word, ()):
                yield " ".join(sorted([*words[:place], other, *words[place + 1 :]]))

    def _compare(self, words: list[str], others: list[str]) -> tuple[float, float, bool, bool]:
        likeness = [
            [
                _likeness(word, other) or _SWAP * (other in self._swaps.get(word, ()))
                for other in others
            ]
            for word in words
        ]
        ours, theirs = list(map(max, likeness)), list(map(max, zip(*likeness, strict=True)))
        return (
            self._share(words, ours),
            self._share(others, theirs),
            all(ours) and all(theirs),
            any(len(word) == 1 or word.isdigit() for word in set(words) ^ set(others)),
        )

    def _share(self, words: list[str], likeness: list[float]) -> float:
        total = 2 + len(self._listed) + len(self._gold)
        rarity = [log1p(total / (1 + self._word_counts[word])) for word in words]
        return sum(a * b for a, b in zip(rarity, likeness, strict=True)) / sum(rarity)

    def with_gold(self, gold: Mapping[Name, int]) -> Self:
        """A copy with these gold names. It reuses the terminology's index."""
        return type(self)(KnowledgeBase(self.kb.terms, gold), self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        return {"keys": self._keys, "index": self._index.to_dict(), "swaps": self._swaps}


def _group(keys: Iterable[str], names: Iterable[Name]) -> dict[str, list[Name]]:
    grouped: dict[str, list[Name]] = {}
    for key, name in zip(keys, names, strict=True):
        grouped.setdefault(key, []).append(name)
    return grouped


def _distance(name: str, text: str) -> tuple[bool, bool]:
    return name != text, name.lower() != text.lower()


def _likeness(word: str, other: str) -> float:
    """Above 0 if the words differ only in ending or spelling, as haemorrhage and hemorrhage do."""
    if word == other:
        return 1.0
    if word[0] != other[0] and word[-4:] != other[-4:]:
        return 0.0
    if (shortest := min(len(word), len(other))) < 4 or word.isdigit():
        return 0.0
    similarity = Indel.normalized_similarity(word, other)
    shared = Prefix.similarity(word, other)
    return similarity if similarity >= 0.87 or shared >= max(4, shortest - 3) else 0.0


def _find_swaps(keys: Sequence[str], names: Sequence[Name]) -> dict[str, list[str]]:
    """For each word, the words that most often replace it in the terminology's synonyms."""
    keys_of: defaultdict[str, set[str]] = defaultdict(set)
    for key, name in zip(keys, names, strict=True):
        keys_of[name.kb_id].add(key)
    counts: Counter[tuple[str, ...]] = Counter()
    for synonyms in keys_of.values():
        fillers = defaultdict(list)
        for words in map(str.split, synonyms if len(synonyms) > 1 else ()):
            for place, word in enumerate(words):
                if len(word) > 2 and word.isalpha():
                    fillers[(*words[:place], *words[place + 1 :])].append(word)
        # Many alternatives for one word are a list of brands, and would give too many pairs.
        counts.update({p for f in fillers.values() if len(f) < 10 for p in permutations(f, 2)})
    swaps: dict[str, list[str]] = {}
    for _, (word, other) in sorted((-n, pair) for pair, n in counts.items() if n >= _SWAPPING_IDS):
        if len(swaps.setdefault(word, [])) < _MOST_SWAPS:
            swaps[word].append(other)
    return swaps
