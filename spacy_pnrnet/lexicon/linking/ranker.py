"""Links a text's mentions: candidates are ranked alone, then again with document context."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from ...data.annotations.mentions import Mention
from .candidates import CandidateGenerator
from .context import Context, Link, Query, Support, make_queries
from .knowledge_base import Name
from .ranking import DEFAULT_WEIGHTS, Choices, fit_weights, make_row, rank

Annotated = tuple[str, Sequence[Mention]]  # a text, and its gold

_FEWEST_DEV_LINKS = 50


class RankingExample(NamedTuple):
    choices: Choices
    answer: str


@dataclass(frozen=True)
class Ranker:
    generator: CandidateGenerator
    weights: Mapping[str, float] = field(default_factory=DEFAULT_WEIGHTS.copy)

    def __call__(self, text: str, found: Sequence[Mention]) -> list[Mention]:
        """Give each mention its best id, however low the score, or none if no name is similar."""
        queries = make_queries(text, found)
        links = self._pick(self._find_choices(queries))
        return [
            replace(m, kb_id=link[0], kb_name=self.generator.kb.name_of(link[0]), kb_score=link[1])
            if (link := links.get(query))
            else replace(m, kb_id=None, kb_name=None, kb_score=None)
            for m, query in zip(found, queries, strict=True)
        ]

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
                for query, kb_id in dict.fromkeys(
                    zip(queries, (m.kb_id for m in gold), strict=True)
                ):
                    if kb_id:
                        yield RankingExample(choices[query], kb_id)

    def _find_choices(
        self, queries: Sequence[Query], without: frozenset[Name] = frozenset()
    ) -> dict[Query, Choices]:
        alone = {query: self._find_candidates(query, without) for query in dict.fromkeys(queries)}
        context = Context(self._pick(alone))
        return {
            query: _with_support(choices, context.support(query, choices))
            for query, choices in alone.items()
        }

    def _find_candidates(self, query: Query, without: frozenset[Name]) -> Choices:
        found = self.generator(query.long_form, query.label, without=without)
        choices = {each.kb_id: make_row(each.evidence) for each in found}
        if query.text == query.long_form:
            return choices
        for each in self.generator(query.text, query.label, without=without):
            if each.evidence.same_key:
                row = make_row(each.evidence, is_short_form=True)
                rows = [choices.get(each.kb_id, row), row]
                choices[each.kb_id] = rows[rank(rows, self.weights).argmax()]
        return choices

    def _pick(self, choices: Mapping[Query, Choices]) -> dict[Query, Link]:
        links = {}
        for query, rows in choices.items():
            if rows:
                probs = rank(list(rows.values()), self.weights)
                links[query] = Link(list(rows)[probs.argmax()], round(float(probs.max()), 4))
        return links


def _with_support(choices: Choices, support: Mapping[str, Support]) -> Choices:
    borrowed = make_row(None)
    return {
        kb_id: (*choices.get(kb_id, borrowed)[: -len(each)], *each)
        for kb_id, each in support.items()
    }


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
