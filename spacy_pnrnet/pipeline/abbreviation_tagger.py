"""The component that gives an abbreviation the label that pnrnet gave its long form."""

from spacy.tokens import Doc

from ..annotations.mentions import reading_order
from ..annotations.span_groups import mentions, set_mentions
from ..lexicon.abbreviations import follow_definitions

FACTORY = "pnrnet_abbreviations"


class AbbreviationFollower:
    def __init__(self, spans_key: str):
        self.spans_key = spans_key

    def __call__(self, doc: Doc) -> Doc:
        followed = follow_definitions(doc.text, mentions(doc, self.spans_key))
        on_tokens = (m for m in followed if doc.char_span(m.start, m.end) is not None)
        set_mentions(doc, sorted(on_tokens, key=reading_order), self.spans_key)
        return doc
