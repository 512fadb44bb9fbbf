"""The component that gives an abbreviation the label that pnrnet gave its long form."""

from collections.abc import Sequence

from spacy.tokens import Doc
from spacy.util import filter_spans

from ..data.annotations.mentions import Mention, reading_order
from ..data.annotations.span_groups import mentions, replace_mentions
from ..lexicon.abbreviations import find_definitions, follow_definitions
from ..lexicon.matching import on_tokens

FACTORY = "pnrnet_abbreviations"


class AbbreviationFollower:
    def __init__(self, spans_key: str):
        self.spans_key = spans_key

    def __call__(self, doc: Doc) -> Doc:
        if not any(find_definitions(text := doc.text)):
            return doc
        before = mentions(doc, self.spans_key)
        followed, known = follow_definitions(text, before), {m.fragments for m in before}
        after = [m for m in followed if m.fragments in known or on_tokens(doc, [m])]
        if after != before and set(after) != set(before):
            self._replace_spans(doc, sorted(after, key=reading_order))
            _update_ents(doc, before, after)
        return doc

    def _replace_spans(self, doc: Doc, found: Sequence[Mention]) -> None:
        ids = {(s.start, s.end, s.label): s.id for s in doc.spans[self.spans_key] if s.id}
        group = replace_mentions(doc, found, self.spans_key)
        for place, span in enumerate(group if ids else ()):
            span.id = ids.get((span.start, span.end, span.label), 0)
            group[place] = span


def _update_ents(doc: Doc, before: Sequence[Mention], after: Sequence[Mention]) -> None:
    """If `doc.ents` was a flat view of the spans, as `set_ents` makes it, keep it in step."""
    ents = {(((ent.start_char, ent.end_char),), ent.label_): ent for ent in doc.ents}
    taken = {i for ent in ents.values() for i in range(ent.start_char, ent.end_char)}
    if not any(m.key in ents for m in before) or any(
        taken.isdisjoint(range(m.start, m.end)) for m in before if not m.gaps
    ):
        return
    stale = [ents[m.key] for m in set(before) - set(after) if m.key in ents]
    doc.set_ents([], outside=stale, default="unmodified")
    changed = sorted(set(after) - set(before), key=lambda m: (-(m.score or 0), reading_order(m)))
    spans = (doc.char_span(m.start, m.end, m.label, m.kb_id or 0) for m in changed)
    free = [span for span in spans if span and not any(token.ent_type for token in span)]
    doc.set_ents(filter_spans(free), default="unmodified")
