"""Decomposed accents, which the model reads as composed ones."""

from typing import Any

from spacy.tokens import Doc

from ...data.tokenizer import compose

# What an encoder may read besides a word's text.
_ANNOTATIONS: list[Any] = ["TAG", "POS", "MORPH", "LEMMA", "DEP", "ENT_IOB", "ENT_TYPE"]


def composed_copy(doc: Doc) -> Doc:
    """A copy of the Doc with the same tokens, each with its accents composed."""
    words, spaces = [compose(t.text) for t in doc], [bool(t.whitespace_) for t in doc]
    copy = Doc(doc.vocab, words=words, spaces=spaces)
    values: Any = doc.to_array(_ANNOTATIONS)
    copy.from_array(_ANNOTATIONS, values)
    for old, new in zip(doc, copy, strict=True):
        if old.norm != old.lex.norm:
            new.norm_ = compose(old.norm_)
    return copy
