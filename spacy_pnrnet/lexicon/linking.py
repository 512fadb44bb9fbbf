"""Ids for a text's mentions, from their own words, their long forms and each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy

from ..annotations.mentions import Mention
from .abbreviations import find_definitions
from .candidates import Candidate, CandidateGenerator, Evidence
from .knowledge_base import Name
from .name_index import name_key, split_words
from .ranking import DEFAULT_WEIGHTS, FEATURES, fit_weights, rank

Annotated = tuple[str, Sequence[Mention]]  # a text, and its gold

_NO_EVIDENCE = Evidence(*[0.0] * len(Evidence._fields))
_FEWEST_DEV_LINKS = 50
_WORD = re.compile(r"\w+")


class Query(NamedTuple):
    """In one document, mentions with the same of these get the same id."""

    text: str
    long_form: str  # the text, with the abbreviations that the document defines written out
    label: str


class _Choices(NamedTuple):
    ids: list[str]
    features: numpy.ndarray  # (ids, FEATURES)


@dataclass(frozen=True)
class Ranker:
    generator: CandidateGenerator
    weights: Mapping[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)

    def __call__(self, text: str, found: Sequence[Mention]) -> list[Mention]:
        """Each with its likeliest id, however unlikely, or with none if no name is near."""
        queries = make_queries(text, found)
        choices = self._add_context(self._find_candidates(queries))
        best = {query: self._pick(each) for query, each in choices.items()}
        name_of = self.generator.kb.name_of
        return [
            replace(mention, kb_id=kb_id, kb_name=kb_id and name_of(kb_id), kb_score=score)
            for mention, (kb_id, score) in zip(found, map(best.__getitem__, queries), strict=True)
        ]

    def learn(self, documents: Iterable[Annotated], known: Mapping[Name, int]) -> Self:
        """Another, with the names of this gold and the `known` ones, and weights fitted on it."""
        asked = []
        for text, gold in documents:
            queries = make_queries(text, gold)
            answers = {(q, m.kb_id): None for q, m in zip(queries, gold, strict=True) if m.kb_id}
            names = {Name(s, kb_id, q.label): None for q, kb_id in answers for s in q[:2]}
            if answers:
                asked.append((queries, answers, names))
        counts = Counter(known) + Counter(name for *_, names in asked for name in names)
        ranker = type(self)(self.generator.with_gold(counts))
        features, places = [], []
        for queries, answers, names in asked:
            # With a document's own strings in, each would match, and nothing would be learned.
            choices = ranker._add_context(ranker._find_candidates(queries, frozenset(names)))
            for query, kb_id in answers:
                ids, rows = choices[query]
                features.append(rows)
                places.append(ids.index(kb_id) if kb_id in ids else None)
        return replace(ranker, weights=fit_weights(features, places))

    def _find_candidates(
        self, queries: Iterable[Query], without: frozenset[Name] = frozenset()
    ) -> dict[Query, _Choices]:
        choices = {}
        for query in dict.fromkeys(queries):
            found = self.generator(query.long_form, query.label, without=without)
            rows = {each.kb_id: _row(each) for each in found}
            if query.text != query.long_form:
                for each in self.generator(query.text, query.label, without=without):
                    if each.evidence.same_key:
                        rows[each.kb_id] = self._likelier(rows.get(each.kb_id), _row(each, True))
            features = numpy.array(list(rows.values())).reshape(-1, len(FEATURES))
            choices[query] = _Choices(list(rows), features)
        return choices

    def _likelier(self, row: list[float] | None, other: list[float]) -> list[float]:
        if row is None:
            return other
        return (row, other)[rank(numpy.array([row, other]), self.weights).argmax()]

    def _pick(self, choices: _Choices) -> tuple[str | None, float | None]:
        if not choices.ids:
            return None, None
        chances = rank(choices.features, self.weights)
        return choices.ids[chances.argmax()], round(float(chances.max()), 4)

    def _add_context(self, choices: Mapping[Query, _Choices]) -> dict[Query, _Choices]:
        """What each string's own words gave is evidence for the document's other strings."""
        context = _Context()
        for query, each in choices.items():
            kb_id, score = self._pick(each)
            if kb_id and score:
                context.add(query, kb_id, score)
        return {query: context.apply(query, each) for query, each in choices.items()}


class _Context:
    def __init__(self) -> None:
        self._by_id: defaultdict[str, dict[str, float]] = defaultdict(dict)  # key: score
        self._by_word: defaultdict[tuple[str, str], list] = defaultdict(list)
        self._by_initial: defaultdict[tuple[str, str], list] = defaultdict(list)

    def add(self, query: Query, kb_id: str, score: float) -> None:
        if not (key := name_key(query.long_form)):
            return
        words = split_words(query.long_form)
        self._by_id[kb_id][key] = score
        for word in set(key.split()):
            self._by_word[word, query.label].append((set(key.split()), kb_id, score))
        self._by_initial[words[0][0], query.label].append((words, kb_id, score))

    def apply(self, query: Query, choices: _Choices) -> _Choices:
        if not (key := name_key(query.long_form)):
            return choices
        abbreviates: dict[str, float] = {}
        shortens: dict[str, float] = {}
        letters = "".join(split_words(query.text))
        if 1 < len(letters) <= 6 and sum(map(str.isupper, query.text)) > 1:
            for words, kb_id, score in self._by_initial.get((letters[0], query.label), ()):
                if _abbreviates(letters, words):
                    abbreviates[kb_id] = max(score, abbreviates.get(kb_id, 0))
        own = set(key.split())
        for words, kb_id, score in min(
            (self._by_word.get((w, query.label), ()) for w in sorted(own)), key=len
        ):
            if own < words:
                shortens[kb_id] = max(score, shortens.get(kb_id, 0))
        ids = list(dict.fromkeys([*choices.ids, *abbreviates, *shortens]))
        features = numpy.zeros((len(ids), len(FEATURES)))
        features[: len(choices.ids)] = choices.features
        features[:, 0] = 1
        for place, kb_id in enumerate(ids):
            others = (s for other, s in self._by_id.get(kb_id, {}).items() if other != key)
            features[place, -5:-1] = (
                max(others, default=0),
                abbreviates.get(kb_id, 0),
                shortens.get(kb_id, 0),
                place >= len(choices.ids),
            )
        return _Choices(ids, features)


def _abbreviates(letters: str, words: Sequence[str]) -> bool:
    """Whether the words have the letters in order, and more."""
    rest = iter(spelt := "".join(words))
    return len(spelt) > len(letters) + 2 and all(letter in rest for letter in letters)


def _row(candidate: Candidate, is_short_form: bool = False) -> list[float]:
    return [1, *candidate.evidence, 0, 0, 0, 0, is_short_form]


def make_queries(text: str, found: Sequence[Mention]) -> list[Query]:
    ending_at = defaultdict(list)
    for mention in found:
        ending_at[mention.end].append(mention)
    long_forms: dict[str, str] = {}
    for definition in find_definitions(text):
        # A mention's edges are better than the rule's.
        ending = ending_at.get(definition.end, ())
        nearest = min(ending, key=lambda m: abs(m.start - definition.start), default=None)
        long = nearest.text_in(text) if nearest else text[definition.start : definition.end]
        long_forms.setdefault(definition.short, long)

    def write_out(own: str) -> str:
        if own in long_forms:
            return long_forms[own]
        return _WORD.sub(lambda word: _long_form(word[0], own, long_forms), own)

    strings = (" ".join(mention.text_in(text).split()) for mention in found)
    return [Query(s, write_out(s), m.label) for s, m in zip(strings, found, strict=True)]


def _long_form(word: str, within: str, long_forms: Mapping[str, str]) -> str:
    long = (
        long_forms.get(word) or long_forms.get(word.removesuffix("s")) or long_forms.get(f"{word}s")
    )
    if not long:
        return word
    # As in "embryonic stem (ES) cell".
    return "" if long in within else long


def best_threshold(links: Sequence[tuple[float, bool]], default: float) -> float:
    """The one with the best F1, and of several the nearest to the default.

    links: For each mention with a gold id, its likeliest id's score and whether that is right.
    """
    if len(links) < _FEWEST_DEV_LINKS:
        return default

    def merit(threshold: float) -> tuple[float, float]:
        given = [is_right for score, is_right in links if score >= threshold]
        return sum(given) / (len(given) + len(links)), -abs(threshold - default)

    return max([default, *(step / 20 for step in range(2, 20))], key=merit)
