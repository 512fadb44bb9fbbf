"""The network's mentions, put on a Doc's tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..annotations.attributes import Value
from ..annotations.mentions import Mention, Range
from ..network.decode import Mentions
from .attribute_schema import AttributeSchema
from .layout import Layout


class ScoredSpan(NamedTuple):
    """A prediction, by tokens."""

    start: int
    end: int
    label: str
    score: float
    fragments: tuple[Range, ...]
    attributes: Mapping[str, Value]

    def to_mention(self, doc: Doc) -> Mention:
        parts = (doc[start:end] for start, end in self.fragments)
        fragments = tuple((part.start_char, part.end_char) for part in parts)
        return Mention(fragments, self.label, self.attributes, self.score)


def word_runs(left: int, right: int, gaps: int) -> list[Range]:
    """The first and last word of each fragment."""
    if not gaps:
        return [(left, right)]
    runs = groupby(range(left, right + 1), key=lambda word: gaps << 1 >> (word - left) & 1)
    kept = (list(words) for is_gap, words in runs if not is_gap)
    return [(words[0], words[-1]) for words in kept]


def place_spans(
    decoded: Mentions, layout: Layout, labels: Sequence[str], schema: AttributeSchema
) -> list[list[ScoredSpan]]:
    """Each Doc's, by start and then longest first."""
    found: list[list[ScoredSpan]] = [[] for _ in layout.docs]
    columns = (column.tolist() for column in decoded)
    for number, left, right, gaps, score, values in zip(*columns, strict=True):
        doc, label = bisect_right(layout.offsets, left) - 1, labels[number - 1]
        indices, offset = layout.token_indices[doc], layout.offsets[doc]
        runs = word_runs(left - offset, right - offset, gaps)
        parts = tuple((int(indices[first]), int(indices[last]) + 1) for first, last in runs)
        attributes = schema.read(label, values)
        found[doc].append(ScoredSpan(parts[0][0], parts[-1][1], label, score, parts, attributes))
    return [sorted(spans, key=lambda s: (s.start, -s.end, s.label, s.fragments)) for spans in found]


def add_flat_view(doc: Doc, found: Iterable[ScoredSpan]) -> None:
    """Add the longest spans that overlap neither each other nor an entity already there.

    An entity has no gaps, so a mention with one would claim words that are not its own.
    """
    whole = sorted((span for span in found if len(span.fragments) == 1), key=lambda s: -s.score)
    spans = (Span(doc, span.start, span.end, span.label) for span in whole)
    free = [span for span in spans if not any(token.ent_type for token in span)]
    doc.set_ents(filter_spans(free), default="outside" if not doc.ents else "unmodified")
