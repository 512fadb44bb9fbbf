"""A host pipeline's tokens, split as the component's own tokenizer would have cut them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any
from unicodedata import is_normalized

import numpy
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span, SpanGroup, Token

from ...data.tokenizer import FINE_MARKS, compose, has_fine_rules
from ...model.windows import token_texts

# For a token's index, the offsets in its text at which to cut it.
Cuts = Mapping[int, Sequence[int]]


def find_cuts(doc: Doc, tokenizer: Tokenizer) -> Cuts:
    """Extra splits from fine tokenizer rules or NFC accents. A pretokenized Doc gets none."""
    if doc.has_unknown_spaces:
        return {}
    marks = FINE_MARKS if has_fine_rules(tokenizer) else frozenset()
    texts = token_texts(doc)
    if not marks and is_normalized("NFC", " ".join(texts)):
        return {}
    cuts, edges, chunk_end = {}, set[int](), 0
    for index, text in enumerate(texts):
        if len(text) == 1 or (marks.isdisjoint(text) and (text.isascii() or compose(text) == text)):
            continue
        # Another component has merged these words on purpose.
        if any(map(str.isspace, text)):
            continue
        token = doc[index]
        if index >= chunk_end:
            chunk = _chunk_around(token)
            edges = {chunk.start_char + part.idx for part in tokenizer(chunk.text)}
            chunk_end = chunk.end
        if inside := [offset for offset in range(1, len(text)) if token.idx + offset in edges]:
            cuts[index] = inside
    return cuts


def _chunk_around(token: Token) -> Span:
    """The tokens between two spaces, which is what the rules are applied to."""
    doc, start, end = token.doc, token.i, token.i + 1
    while start and not (doc[start - 1].whitespace_ or doc[start - 1].is_space):
        start -= 1
    while end < len(doc) and not (doc[end - 1].whitespace_ or doc[end].is_space):
        end += 1
    return doc[start:end]


def split_tokens(doc: Doc, cuts: Cuts) -> Doc:
    """Split in place. What other components have written stays on the same characters."""
    if not cuts:
        return doc
    counts = numpy.array([len(cuts.get(i, ())) + 1 for i in range(len(doc))])
    firsts = [0, *counts.cumsum().tolist()]
    # The retokenizer updates neither span groups nor encoder output (`tensor`, `trf_data`).
    groups = {
        key: [(firsts[s.start], firsts[s.end], s.label, s.kb_id, s.id) for s in group]
        for key, group in doc.spans.items()
    }
    tensor, doc.tensor = doc.tensor, numpy.zeros((0,), dtype="float32")
    is_parsed = doc.has_annotation("DEP")
    has_sentences = len(doc) > 1 and doc.has_annotation("SENT_START")
    with doc.retokenize() as retokenizer:
        for i, offsets in cuts.items():
            token = doc[i]
            parts = [token.text[a:b] for a, b in pairwise([0, *offsets, len(token)])]
            heads: list[Any] = [(token, part) for part in range(len(parts))]
            attrs: dict[Any, Any] = {}
            if is_parsed:
                head = (token, 0) if token.head == token else token.head
                heads = [head, *[(token, 0)] * len(offsets)]
                attrs["DEP"] = [token.dep_, *["dep"] * len(offsets)]
            retokenizer.split(token, parts, heads, attrs)
    if not is_parsed:
        for i in cuts:
            for part in doc[firsts[i] + 1 : firsts[i + 1]]:
                # Each part is a copy of the token, but only the first can start a sentence.
                part.is_sent_start = False if has_sentences else None
    for key, spans in groups.items():
        old = doc.spans[key]
        rebuilt = [
            Span(doc, start, end, label, kb_id=kb_id, span_id=span_id)
            for start, end, label, kb_id, span_id in spans
        ]
        doc.spans[key] = SpanGroup(doc, name=old.name, attrs=old.attrs, spans=rebuilt)
    parents = numpy.arange(len(counts)).repeat(counts)
    doc.tensor = tensor[parents] if len(tensor) == len(counts) else tensor
    if doc.has_extension("trf_data") and hasattr(doc._.trf_data, "align"):
        doc._.trf_data.align = doc._.trf_data.align[parents]
    return doc
