"""Candidate generation: the ids that a string may refer to, and ranking features for each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from math import log, log1p
from typing import Any, NamedTuple, Self

from .differences import Differences, contradicts, is_mark
from .knowledge_base import KnowledgeBase, Name
from .name_index import NameIndex, name_key, split_words

_NEAREST_NAMES, _MOST_CANDIDATES, _CACHED_STRINGS = 20, 10, 10_000
_SUITED = 0.1  # below this, the gold seldom or never gives the label to ids of that kind
_MOST_WORDS_TO_SWAP, _MOST_COST = 6, 6.0
# As in "Cold (disorder)". One with a number or a sign, as in "iron (3+)", is part of the name.
_QUALIFIER = re.compile(r" [(\[][^\W\d]{4}[^\d()\[\]]*[)\]]$")
_INITIAL = re.compile(r"([A-Z])\. ?(?=[a-z]{3})")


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
    missing_cost: float  # these two are from `Differences.compare`
    spelling_cost: float
    less_exact: float  # another id has this very string as a name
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
    string_covered: float = 1.0
    name_covered: float = 1.0
    all_covered: bool = True
    other_number: bool = False
    costs: tuple[float, ...] = (0.0, 0.0)
    swapped: bool = False

    @property
    def closeness(self) -> float:
        return self.cosine + self.string_covered + self.name_covered - 0.1 * self.swapped


class CandidateGenerator:
    def __init__(self, kb: KnowledgeBase, saved: Mapping[str, Any] | None = None):
        """`saved` is from `to_dict`, for a knowledge base with the same terminology."""
        self.kb = kb
        self._keys = saved["keys"] if saved else [name_key(name.text) for name in kb.listed]
        self._listed = _group(self._keys, kb.listed)
        for name in kb.listed:
            if name.text[-1] in ")]" and (short := _QUALIFIER.sub("", name.text)) != name.text:
                self._listed.setdefault(name_key(short), []).append(name._replace(text=f"{short} "))
        self._gold = _group((name_key(name.text) for name in kb.gold), kb.gold)
        keys = list(self._listed)
        self._index = NameIndex.from_dict(saved["index"], keys) if saved else NameIndex(keys)
        is_larger = len(keys) > len(self._gold)
        self._gold_index = NameIndex(list(self._gold), self._index if is_larger else None)
        self._differences = (
            Differences(*saved["differences"]) if saved else Differences.learn(self._listed)
        )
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
        named = [n for n in self._listed.get(key, ()) if n.text == text]
        exact = {name.kb_id for name in named if self._suits(name.kb_id, label)}
        for hit in self._search(text, key, label):
            if len(found) >= _MOST_CANDIDATES and hit.key != key:
                break
            names = (self._gold if hit.is_gold else self._listed)[hit.key]
            for name in sorted(names, key=lambda name: _distance(name.text, text)):
                if name.kb_id in found or (hit.is_gold and self.kb.gold[name] <= (name in without)):
                    continue
                if not (suits := self._suits(name.kb_id, label)):
                    continue
                if contradicts(_write_out_initial(text, name.text), name.text):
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
                    missing_cost=hit.costs[0],
                    spelling_cost=hit.costs[1],
                    less_exact=bool(exact) and name.kb_id not in exact and not hit.is_gold,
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
            return [_Hit(key, is_gold, 1.0) for is_gold in sources]
        hits: dict[tuple[str, bool], _Hit] = {}
        for query in dict.fromkeys([key, name_key(text.replace("-", "")), *self._reword(key)]):
            limit = _NEAREST_NAMES if query == key else _NEAREST_NAMES // 4
            for is_gold, index in ((False, self._index), (True, self._gold_index)):
                for other, cosine in index.nearest(query, limit):
                    name = (self._gold if is_gold else self._listed)[other][0].text
                    if _INITIAL.match(text) and name_key(_write_out_initial(text, name)) == other:
                        hit = _Hit(other, is_gold, 1.0, swapped=True)
                    elif compared := self._compare(query.split(), other.split()):
                        hit = _Hit(other, is_gold, cosine, *compared)._replace(swapped=query != key)
                    else:
                        continue
                    if hit.closeness > hits.setdefault((other, is_gold), hit).closeness:
                        hits[other, is_gold] = hit
        return sorted(hits.values(), key=lambda hit: (-round(hit.closeness, 4), hit.is_gold))

    def _reword(self, key: str) -> Iterator[str]:
        """The key with one word swapped, as "kidney" for "renal"."""
        words = key.split()
        if key in self._listed or len(words) > _MOST_WORDS_TO_SWAP:
            return
        for place, word in enumerate(words):
            for other in self._differences.swaps.get(word, ()):
                yield " ".join(sorted([*words[:place], other, *words[place + 1 :]]))

    def _compare(self, words: list[str], others: list[str]) -> tuple[Any, ...] | None:
        """The fields of a `_Hit`, or None if the name means the opposite."""
        ours, theirs, *costs, is_opposite = self._differences.compare(words, others)
        if is_opposite:
            return None
        return (
            self._share(words, ours),
            self._share(others, theirs),
            all(ours) and all(theirs),
            any(map(is_mark, set(words) ^ set(others))),
            tuple(min(cost, _MOST_COST) for cost in costs),
        )

    def _share(self, words: list[str], likeness: list[float]) -> float:
        total = 2 + len(self._listed) + len(self._gold)
        rarity = [log1p(total / (1 + self._word_counts[word])) for word in words]
        return sum(a * b for a, b in zip(rarity, likeness, strict=True)) / sum(rarity)

    def with_gold(self, gold: Mapping[Name, int]) -> Self:
        """A copy with these gold names. It reuses the terminology's index."""
        return type(self)(KnowledgeBase(self.kb.terms, gold), self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        return {
            "keys": self._keys,
            "index": self._index.to_dict(),
            "differences": list(self._differences),
        }


def _group(keys: Iterable[str], names: Iterable[Name]) -> dict[str, list[Name]]:
    grouped: dict[str, list[Name]] = {}
    for key, name in zip(keys, names, strict=True):
        grouped.setdefault(key, []).append(name)
    return grouped


def _write_out_initial(text: str, name: str) -> str:
    """Take the genus of "E. coli" from the name, if its first word has that initial."""
    initial = _INITIAL.match(text)
    fits = initial and name.startswith(initial[1]) and name.split()[0].isalpha()
    return f"{name.split()[0]} {text[initial.end() :]}" if initial and fits else text


def _distance(name: str, text: str) -> tuple[bool, bool]:
    return name != text, name.lower() != text.lower()
