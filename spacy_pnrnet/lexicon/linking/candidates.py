"""Candidate generation: the ids that a string may refer to, and ranking features for each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache
from math import log, log1p
from typing import Any, Self

from .differences import Differences, contradicts, is_mark
from .knowledge_base import KnowledgeBase, Name
from .name_index import NameIndex, name_key, split_words
from .ranking import Choices, Evidence

_NEAREST_NAMES, _MOST_CANDIDATES, _CACHED_STRINGS = 20, 10, 10_000
_SUITED = 0.1  # below this, the gold seldom or never gives the label to ids of that kind
_MOST_WORDS_TO_SWAP, _MOST_COST = 6, 6.0
# As in "Cold (disorder)". One with a number or a sign, as in "iron (3+)", is part of the name.
_QUALIFIER = re.compile(r" [(\[][^\W\d]{4}[^\d()\[\]]*[)\]]$")
_INITIAL = re.compile(r"([A-Z])\. ?(?=[a-z]{3})")
_EXACT = Evidence(cosine=1, string_covered=1, name_covered=1, all_covered=True)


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

    def __call__(self, text: str, label: str, without: Set[Name]) -> Choices:
        """The ids that may have this label, closest first.

        without: One training document's names, to leave out of the gold counts (leave-one-out).
        """
        return self._find(text, label, without) if without else self._remembered(text, label)

    def _find(self, text: str, label: str, without: Set[Name] = frozenset()) -> Choices:
        key, words, found = name_key(text), split_words(text), dict[str, Evidence]()
        votes: Counter[str] = Counter()
        for name in self._gold.get(key, ()):
            if name.label == label:
                votes[name.kb_id] += self.kb.gold[name] - (name in without)
        named = [n for n in self._listed.get(key, ()) if n.text == text]
        exact = {name.kb_id for name in named if self.kb.suits(name.kb_id, label)}
        for other, hit in self._search(text, key, label):
            if len(found) >= _MOST_CANDIDATES and other != key:
                break
            is_gold = hit.gold_name
            names = (self._gold if is_gold else self._listed)[other]
            for name in sorted(names, key=lambda name: _distance(name.text, text)):
                if name.kb_id in found or (is_gold and self.kb.gold[name] <= (name in without)):
                    continue
                if not (suits := self.kb.suits(name.kb_id, label)):
                    continue
                if contradicts(_write_out_initial(text, name.text), name.text):
                    continue
                own_uses, all_uses = self._count_uses(name.kb_id, label, without)
                found[name.kb_id] = hit._replace(
                    same_key=other == key,
                    same_words=other == key and split_words(name.text) == words,
                    less_exact=bool(exact) and name.kb_id not in exact and not is_gold,
                    other_case=len(key) <= 5 and name.text.isupper() and text.islower(),
                    preferred=not is_gold and name.text == self.kb.name_of(name.kb_id),
                    gold_choice=votes[name.kb_id] / (votes.total() or 1),
                    gold_uses=log1p(own_uses),
                    gold_other_label=all_uses > own_uses == 0,
                    unsuited=-log(suits),
                )
        return found

    def _count_uses(self, kb_id: str, label: str, without: Set[Name]) -> tuple[int, int]:
        """How often the gold uses the id with this label, and with any label."""
        if not (uses := self._uses.get(kb_id)):
            return 0, 0
        if without:
            uses = uses - Counter(name.label for name in without if name.kb_id == kb_id)
        return uses[label], uses.total()

    def _search(self, text: str, key: str, label: str) -> list[tuple[str, Evidence]]:
        """The nearest keys, closest first, each with the evidence that its names share."""
        # Fuzzy search runs only if the terminology has no exact match, which halves the time.
        if any(self.kb.suits(name.kb_id, label) > _SUITED for name in self._listed.get(key, ())):
            sources = (False, True) if key in self._gold else (False,)
            return [(key, _EXACT._replace(gold_name=is_gold)) for is_gold in sources]
        hits: dict[tuple[str, bool], Evidence] = {}
        for query in dict.fromkeys([key, name_key(text.replace("-", "")), *self._reword(key)]):
            limit = _NEAREST_NAMES if query == key else _NEAREST_NAMES // 4
            for is_gold, index in ((False, self._index), (True, self._gold_index)):
                for other, cosine in index.nearest(query, limit):
                    name = (self._gold if is_gold else self._listed)[other][0].text
                    if _INITIAL.match(text) and name_key(_write_out_initial(text, name)) == other:
                        hit = _EXACT._replace(gold_name=is_gold, swapped=True)
                    elif near := self._compare(query.split(), other.split()):
                        hit = near._replace(cosine=cosine, gold_name=is_gold, swapped=query != key)
                    else:
                        continue
                    if _closeness(hit) > _closeness(hits.setdefault((other, is_gold), hit)):
                        hits[other, is_gold] = hit
        found = [(other, hit) for (other, _), hit in hits.items()]
        return sorted(found, key=lambda each: (-round(_closeness(each[1]), 4), each[1].gold_name))

    def _reword(self, key: str) -> Iterator[str]:
        """The key with one word swapped, as "kidney" for "renal"."""
        words = key.split()
        if key in self._listed or len(words) > _MOST_WORDS_TO_SWAP:
            return
        for place, word in enumerate(words):
            for other in self._differences.swaps.get(word, ()):
                yield " ".join(sorted([*words[:place], other, *words[place + 1 :]]))

    def _compare(self, words: list[str], others: list[str]) -> Evidence | None:
        """None if the name means the opposite."""
        ours, theirs, missing, spelling, is_opposite = self._differences.compare(words, others)
        if is_opposite:
            return None
        return Evidence(
            string_covered=self._share(words, ours),
            name_covered=self._share(others, theirs),
            all_covered=all(ours) and all(theirs),
            other_number=any(map(is_mark, set(words) ^ set(others))),
            missing_cost=min(missing, _MOST_COST),
            spelling_cost=min(spelling, _MOST_COST),
        )

    def _share(self, words: list[str], likeness: list[float]) -> float:
        total = 2 + len(self._listed) + len(self._gold)
        rarity = [log1p(total / (1 + self._word_counts[word])) for word in words]
        return sum(a * b for a, b in zip(rarity, likeness, strict=True)) / sum(rarity)

    def with_gold(self, gold: Mapping[Name, int]) -> Self:
        """A copy with these gold names. It reuses the terminology's index."""
        return type(self)(self.kb.with_gold(gold), self.to_dict())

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


def _closeness(hit: Evidence) -> float:
    return hit.cosine + hit.string_covered + hit.name_covered - 0.1 * hit.swapped


def _distance(name: str, text: str) -> tuple[bool, bool]:
    return name != text, name.lower() != text.lower()
