"""Data augmentation, so that the network learns from context instead of memorising mentions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ...data.annotations.span_groups import get_coverage, mentions, set_mentions
from ...model.inputs.whole_doc import carry_to_variant
from ...util.fingerprints import describe_whole

# A predicted mention is used in swaps only if it scores at least this.
_SURE = 0.9


@dataclass(frozen=True)
class Augmentation:
    masked_share: float  # of the wordpieces
    swapped_share: float  # of the mentions
    terms: Mapping[str, Sequence[str]]  # by label, to swap in

    def with_mentions(self, docs: Iterable[Doc], key: str) -> Self:
        """For a label that has no terms, use the Docs' confident mentions as replacements."""
        found = defaultdict(set)
        for doc in docs:
            for span in _swappable(doc, key):
                found[span.label_].add(" ".join(span.text.split()))
        own = {label: sorted(strings) for label, strings in found.items()}
        return replace(self, terms=own | dict(self.terms))

    def swap(self, nlp: Language, example: Example, key: str, rng: Random) -> Example:
        """Replace some mentions with terms of the same label."""
        chosen = {
            span.start: (span, _like(span, rng.choice(self.terms[span.label_])))
            for span in (_swappable(example.reference, key) if self.terms else ())
            if span.label_ in self.terms and rng.random() < self.swapped_share
        }
        return _swap(nlp, example, key, chosen) if chosen else example


def _swap(
    nlp: Language, example: Example, key: str, chosen: Mapping[int, tuple[Span, str]]
) -> Example:
    doc = example.reference
    words: list[str] = []
    spaces: list[bool] = []
    places, place = {}, 0  # `places` maps old token boundaries to new ones
    while place < len(doc):
        places[place] = len(words)
        old, term = chosen.get(place, (doc[place : place + 1], None))
        tokens: Any = old if term is None else nlp.make_doc(term)
        words += [token.text for token in tokens]
        spaces += [bool(token.whitespace_) for token in tokens]
        spaces[-1], place = bool(old[-1].whitespace_), old.end
    places[len(doc)] = len(words)
    reference = Doc(nlp.vocab, words=words, spaces=spaces)
    predicted = reference.copy()
    moved = (reference[places[span.start] : places[span.end]] for span in doc.spans[key])
    pairs = zip(mentions(doc, key), moved, strict=True)
    found = (replace(m, fragments=((span.start_char, span.end_char),)) for m, span in pairs)
    set_mentions(reference, found, key, coverage=get_coverage(doc, key))
    reference.user_data.update(describe_whole(doc))
    carry_to_variant(example.predicted, predicted)
    return Example(predicted, reference)


def _swappable(doc: Doc, key: str) -> Iterator[Span]:
    """Confident innermost mentions with no attribute, which a swap could falsify ("afebrile")."""
    spans, found = list(doc.spans.get(key, ())), mentions(doc, key)
    if get_coverage(doc, key).rejected or any(mention.gaps for mention in found):
        return
    for span, mention in zip(spans, found, strict=True):
        is_plain = span.text.strip() and not mention.attribute_values
        if is_plain and (mention.score or 1) >= _SURE and _is_innermost(span, spans):
            yield span


def _is_innermost(span: Span, spans: Sequence[Span]) -> bool:
    """Whether every other span that overlaps this one strictly contains it."""
    touching = (other for other in spans if other.start < span.end and span.start < other.end)
    holds = [o.start <= span.start and span.end <= o.end and len(o) > len(span) for o in touching]
    return holds.count(False) == 1


def _like(span: Span, term: str) -> str:
    """Lowercase a term's capitalised words if the span that it replaces starts in lower case."""
    words = term.split()
    if span.text[:1].islower():
        words = [word.lower() if word.istitle() and len(word) > 3 else word for word in words]
    return " ".join(words)
