"""`pnrnet_terms`, kept so that saved pipelines load. Adds term matches where pnrnet found none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Self

import srsly
from spacy.tokens import Doc

from ..data.annotations.mentions import Mention, reading_order
from ..data.annotations.span_groups import mentions, set_mentions
from ..lexicon.matching import Term, TermMatcher
from .one_file import SavedInOneFile


class ExactMatcher(TermMatcher):
    """Matches without stemming, as the pipelines saved with this component expect."""

    def __init__(self, terms: Iterable[Term]):
        super().__init__(terms, lang=None)

    def _untangle(self, found: Iterable[Mention]) -> list[Mention]:
        """Keep the first of crossing matches. Drop a suffix match with the outer one's label."""
        kept = []
        around: defaultdict[int, set[str]] = defaultdict(set)  # labels of open matches, by end
        in_order = sorted(found, key=reading_order)
        for (start, end), group in groupby(in_order, lambda mention: mention.fragments[0]):
            for edge in [edge for edge in around if edge <= start]:
                del around[edge]
            if any(edge < end or not self.nests for edge in around):
                continue
            if new := [mention for mention in group if mention.label not in around.get(end, ())]:
                around[end].update(mention.label for mention in new)
                kept += new
        return kept


class TermAdder(SavedInOneFile):
    FILE = "terms.msgpack"

    def __init__(self, spans_key: str):
        self.spans_key = spans_key
        self.matcher: TermMatcher = ExactMatcher([])

    def __call__(self, doc: Doc) -> Doc:
        found = mentions(doc, self.spans_key)
        taken = {i for mention in found for i in range(mention.start, mention.end)}
        matches = (m for m in self.matcher(doc) if taken.isdisjoint(range(m.start, m.end)))
        added = [replace(match, score=None) for match in matches]
        set_mentions(doc, sorted([*found, *added], key=reading_order), self.spans_key)
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        terms, excluded = list(map(list, self.matcher.terms)), sorted(self.matcher.excluded)
        return srsly.msgpack_dumps([terms, excluded, self.matcher.nests])

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        terms, excluded, nests = srsly.msgpack_loads(data)
        self.matcher = ExactMatcher([Term(*term) for term in terms])
        self.matcher.excluded, self.matcher.nests = set(map(tuple, excluded)), nests
        return self
