"""Noise, so that a network learns from contexts and does not just memorise a few mentions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any, Self

import torch
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from torch import Tensor, nn

from ..annotations.span_groups import get_coverage, mentions, set_mentions
from ..digests import WHOLE_DIGEST, doc_digest
from ..encoders.piecewise import find_transformer
from .checkpoints import trained_pipes
from .selection import find_tagger

MASKED_SHARE = 0.15
_SWAPPED_SHARE = 0.3
_LEAST_SWAPPED_SCORE, _LEAST_BORROWED_SCORE = 0.8, 0.9


@dataclass(frozen=True)
class Noise:
    masked_share: float = 0.0
    terms: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by label, to swap in

    @contextmanager
    def masking(self, nlp: Language) -> Iterator[None]:
        """Hide some wordpieces from each transformer, in training only."""
        nodes = (find_transformer(pipe.model) for pipe in trained_pipes(nlp))
        with ExitStack() as hooks:
            for node in filter(None, nodes) if self.masked_share else ():
                hook = partial(_mask, node.tokenizer, self.masked_share)
                table = node.transformer.get_input_embeddings()
                hooks.enter_context(table.register_forward_pre_hook(hook))
            yield

    def with_mentions(self, docs: Iterable[Doc], key: str) -> Self:
        """For a label that has no terms, the Docs' surest mentions stand in."""
        found = defaultdict(set)
        for doc in docs:
            for span in _swappable(doc, key, _LEAST_BORROWED_SCORE):
                found[span.label_].add(" ".join(span.text.split()))
        return replace(
            self, terms={label: sorted(found[label]) for label in found} | dict(self.terms)
        )

    def swap(self, nlp: Language, batch: list[Example], seed: str) -> list[Example]:
        """Put terms of the same label in the place of some mentions."""
        if not self.terms:
            return batch
        key, chance = find_tagger(nlp)[2], Random(seed)
        return [_swap(nlp, example, key, self.terms, chance) for example in batch]


def _mask(tokenizer: Any, share: float, table: nn.Module, inputs: tuple[Tensor]) -> Any:
    """inputs: the wordpieces' ids, [B, N]."""
    (ids,) = inputs
    blank = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    if not table.training or blank is None:
        return None
    is_special = torch.isin(ids, ids.new_tensor(tokenizer.all_special_ids))
    return ids.masked_fill((torch.rand(ids.shape, device=ids.device) < share) & ~is_special, blank)


def _swap(
    nlp: Language, example: Example, key: str, terms: Mapping[str, Sequence[str]], chance: Random
) -> Example:
    doc = example.reference
    found, coverage = mentions(doc, key), get_coverage(doc, key)
    if not found or coverage.rejected or any(mention.gaps for mention in found):
        return example
    spans = list(doc.spans[key])
    chosen = {
        span.start: (span, _like(span, chance.choice(terms[span.label_])))
        for span in _swappable(doc, key, _LEAST_SWAPPED_SCORE)
        if span.label_ in terms and chance.random() < _SWAPPED_SHARE
    }
    if not chosen:
        return example

    words: list[str] = []
    spaces: list[bool] = []
    places, place = {}, 0  # of the old tokens' edges among the new
    while place < len(doc):
        places[place] = len(words)
        old, term = chosen.get(place, (doc[place : place + 1], None))
        tokens: Any = old if term is None else nlp.make_doc(term)
        words += [token.text for token in tokens]
        spaces += [bool(token.whitespace_) for token in tokens]
        spaces[-1], place = bool(old[-1].whitespace_), old.end
    places[len(doc)] = len(words)
    reference = Doc(doc.vocab, words=words, spaces=spaces)
    predicted = reference.copy()
    moved = (reference[places[span.start] : places[span.end]] for span in spans)
    pairs = zip(found, moved, strict=True)
    set_mentions(
        reference,
        (replace(m, fragments=((s.start_char, s.end_char),)) for m, s in pairs),
        key,
        coverage=coverage,
    )
    reference.user_data[WHOLE_DIGEST] = doc_digest(doc)
    return Example(predicted, reference)


def _swappable(doc: Doc, key: str, least_score: float) -> Iterator[Span]:
    """Not a mention with an attribute, which may lie in its own words, as in "afebrile"."""
    spans, found = list(doc.spans[key]), mentions(doc, key)
    for span, mention in zip(spans, found, strict=True):
        is_plain = not (mention.gaps or mention.attribute_values) and span.text.strip()
        if is_plain and (mention.score or 1) >= least_score and _is_innermost(span, spans):
            yield span


def _is_innermost(span: Span, spans: Sequence[Span]) -> bool:
    """Whether each other span that touches it holds it and more."""
    touching = (other for other in spans if other.start < span.end and span.start < other.end)
    holds = [o.start <= span.start and span.end <= o.end and len(o) > len(span) for o in touching]
    return holds.count(False) == 1


def _like(span: Span, term: str) -> str:
    """Lists capitalise their entries, which running text may not."""
    words = term.split()
    if span.text[:1].islower():
        words = [word.lower() if word.istitle() and len(word) > 3 else word for word in words]
    return " ".join(words)
