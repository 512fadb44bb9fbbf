"""The network's mentions, put on a Doc's tokens."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ...data.annotations.attributes import Value
from ...data.annotations.mentions import Mention, Range
from ...data.annotations.span_groups import set_spans
from ...network.decode import DecodedSpans
from ..inputs.layout import Layout
from .attribute_schema import AttributeSchema


class ScoredSpan(NamedTuple):
    """A predicted mention, in token offsets."""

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


def in_reading_order(found: DecodedSpans, labels: Sequence[str]) -> DecodedSpans:
    """By start, then longest first, then by label."""
    ranks = numpy.argsort(numpy.argsort(["", *labels]))
    return found.select(numpy.lexsort((ranks[found.classes], -found.right, found.left)))


def place_spans(
    found: DecodedSpans, layout: Layout, labels: Sequence[str], schema: AttributeSchema
) -> list[list[ScoredSpan]]:
    """Split the mentions by Doc. `found` holds NumPy arrays in reading order."""
    tokens = numpy.concatenate(layout.token_indices)
    starts, ends = tokens[found.left].tolist(), (tokens[found.right] + 1).tolist()
    names = list(map(["", *labels].__getitem__, found.classes.tolist()))
    fragments: list[tuple[Range, ...]] = [(each,) for each in zip(starts, ends, strict=True)]
    with_gaps = numpy.flatnonzero(found.gaps).tolist()
    for i in with_gaps:
        runs = word_runs(int(found.left[i]), int(found.right[i]), int(found.gaps[i]))
        fragments[i] = tuple((int(tokens[first]), int(tokens[last]) + 1) for first, last in runs)
    if found.attributes.shape[1]:
        attributes = list(map(schema.read, names, found.attributes.tolist()))
    else:
        attributes = [{} for _ in names]
    spans = list(map(ScoredSpan, starts, ends, names, found.scores.tolist(), fragments, attributes))
    by_doc = [spans[a:b] for a, b in pairwise(found.left.searchsorted(layout.offsets).tolist())]
    for own in by_doc if with_gaps else ():
        own.sort(key=lambda span: (span.start, -span.end, span.label, span.fragments))
    return by_doc


def write_spans(doc: Doc, found: Sequence[ScoredSpan], spans_key: str) -> None:
    spans = [Span(doc, each.start, each.end, each.label) for each in found]
    fragments = [
        ((span.start_char, span.end_char),)
        if len(each.fragments) == 1
        else each.to_mention(doc).fragments
        for span, each in zip(spans, found, strict=True)
    ]
    scores, attributes = [each.score for each in found], [each.attributes for each in found]
    set_spans(doc, spans_key, spans, fragments, scores, attributes)


def add_flat_view(doc: Doc, found: Iterable[ScoredSpan]) -> None:
    """Add the longest spans that overlap neither each other nor an entity already there.

    `doc.ents` cannot hold gaps, so discontinuous mentions are left out.
    """
    whole = sorted((span for span in found if len(span.fragments) == 1), key=lambda s: -s.score)
    spans = (Span(doc, span.start, span.end, span.label) for span in whole)
    free = [span for span in spans if not any(token.ent_type for token in span)]
    doc.set_ents(filter_spans(free), default="outside" if not doc.ents else "unmodified")
