"""Links a text's mentions: candidates are ranked alone, then again with document context."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from ...data.annotations.mentions import Mention
from .candidates import CandidateGenerator
from .context import Context, Link, Query, make_queries
from .knowledge_base import Name
from .ranking import DEFAULT_WEIGHTS, Choices, fit_weights, rank

Annotated = tuple[str, Sequence[Mention]]  # a text, and its gold

_FEWEST_DEV_LINKS = 50


class RankingExample(NamedTuple):
    choices: Choices
    answer: str


@dataclass(frozen=True)
class Ranker:
    generator: CandidateGenerator
    weights: Mapping[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)

    def __call__(self, text: str, found: Sequence[Mention], threshold: float = 0) -> list[Mention]:
        """Give each mention its best id, or none if no name's score reaches the threshold."""
        queries, linked = make_queries(text, found), []
        links = self._pick(self._find_choices(queries))
        for mention, query in zip(found, queries, strict=True):
            kb_id = name = score = None
            if (link := links.get(query)) and link.score >= threshold:
                kb_id, name, score = link.kb_id, self.generator.kb.name_of(link.kb_id), link.score
            linked.append(replace(mention, kb_id=kb_id, kb_name=name, kb_score=score))
        return linked

    def learn(self, documents: Sequence[Annotated], known: Mapping[Name, int]) -> Self:
        """A new ranker fitted on these documents, with their names and the `known` ones."""
        counts = Counter(known) + Counter(name for each in documents for name in _names(*each))
        ranker = type(self)(self.generator.with_gold(counts))
        return replace(ranker, weights=fit_weights(ranker.list_examples(documents)))

    def list_examples(self, documents: Iterable[Annotated]) -> Iterator[RankingExample]:
        """An example for each distinct string of each document, so that repeats count once."""
        for text, gold in documents:
            # Leave out the document's own names, or every string would match and teach nothing.
            if own := frozenset(_names(text, gold)):
                queries = make_queries(text, gold)
                choices = self._find_choices(queries, own)
                answers = [(q, m.kb_id) for q, m in zip(queries, gold, strict=True) if m.kb_id]
                for query, kb_id in dict.fromkeys(answers):
                    yield RankingExample(choices[query], kb_id)

    def _find_choices(
        self, queries: Sequence[Query], without: frozenset[Name] = frozenset()
    ) -> dict[Query, Choices]:
        alone = {query: self._find_candidates(query, without) for query in dict.fromkeys(queries)}
        context = Context(self._pick(alone))
        return {query: context.support(query, choices) for query, choices in alone.items()}

    def _find_candidates(self, query: Query, without: frozenset[Name]) -> Choices:
        choices = dict(self.generator(query.long_form, query.label, without))
        if query.text == query.long_form:
            return choices
        for kb_id, evidence in self.generator(query.text, query.label, without).items():
            if evidence.same_key:
                short = evidence._replace(short_form=True)
                rivals = [choices.get(kb_id, short), short]
                choices[kb_id] = rivals[rank(rivals, self.weights).argmax()]
        return choices

    def _pick(self, choices: Mapping[Query, Choices]) -> dict[Query, Link]:
        links = {}
        for query, rows in choices.items():
            if rows:
                probs = rank(list(rows.values()), self.weights)
                links[query] = Link(list(rows)[probs.argmax()], round(float(probs.max()), 4))
        return links


def _names(text: str, gold: Sequence[Mention]) -> list[Name]:
    pairs = zip(make_queries(text, gold), gold, strict=True)
    names = (Name(s, m.kb_id, m.label) for q, m in pairs if m.kb_id for s in (q.text, q.long_form))
    return list(dict.fromkeys(names))


def best_threshold(links: Sequence[tuple[float, bool]], default: float) -> float:
    """The threshold with the best F1. Ties go to the one nearest the default.

    links: For each mention with a gold id, its likeliest id's score and whether that is right.
    """
    if len(links) < _FEWEST_DEV_LINKS:
        return default

    def merit(threshold: float) -> tuple[float, float]:
        given = [is_right for score, is_right in links if score >= threshold]
        return sum(given) / (len(given) + len(links)), -abs(threshold - default)

    return max([default, *(step / 20 for step in range(2, 20))], key=merit)
