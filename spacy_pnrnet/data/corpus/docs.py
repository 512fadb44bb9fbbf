"""A record as a Doc: its mentions put on tokens, and every change noted."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..annotations.mentions import Range, reading_order, split_tokens
from ..annotations.span_groups import set_mentions
from ..formats.general.docbin import ORIGIN, SOURCE
from ..records.json_files import to_json
from ..records.options import Misaligned, Options
from ..records.record import Annotation, Change, Record
from .alignment import Tokens


def make_doc(record: Record, nlp: Language, options: Options) -> tuple[Doc, list[Change]]:
    """The record must have been repaired. A widened mention keeps its exact character offsets."""
    tokens, changes = Tokens(record, nlp), []
    exact = [span for span in record.spans if tokens.fit(span) and not span.has_no_span]
    dropped = [span for span in record.spans if span.has_no_span]
    widened: list[Annotation] = []
    taken = {span.key for span in exact}
    for span in record.spans:
        if span.has_no_span or tokens.fit(span):
            continue
        action = _choose_action(record, span, tokens, options)
        if action is Misaligned.WIDEN and (wide := (tokens.cover(span), span.label)) not in taken:
            taken.add(wide)
            outcome, group = "widened", widened
        elif action is Misaligned.SPLIT:
            outcome, group = "token split", exact
        else:
            outcome, group = "dropped", dropped
        group.append(span)
        changes.append(record.change(f"{outcome}: an edge inside a token, scored as missed", span))

    doc = _doc_of_tokens(record, split_tokens(tokens.ranges, exact), nlp)
    if record.annotations is not None:
        found = sorted([*exact, *widened], key=reading_order)
        set_mentions(doc, found, options.spans_key, dropped=dropped, coverage=record.coverage)
        doc.user_data[SOURCE] = record.source
    if record.find_sentences:
        _mark_sentences(doc, doc.spans.get(options.spans_key, ()))
    keep_fields(doc, record)
    return doc, changes


def _choose_action(
    record: Record, span: Annotation, tokens: Tokens, options: Options
) -> Misaligned:
    if options.misaligned is Misaligned.FAIL:
        raise record.error(f"{span} has an edge inside a token.", span)
    is_meant = record.benchmark or {span.start, span.end} <= record.token_edges
    action = options.misaligned or (Misaligned.SPLIT if is_meant else Misaligned.WIDEN)
    if action is Misaligned.WIDEN and not tokens.can_widen(span):
        action = Misaligned.SPLIT
    # A pretokenized text has a space between tokens, so splitting one would shift the offsets.
    return Misaligned.DROP if action is Misaligned.SPLIT and record.tokens else action


def keep_fields(doc: Doc, record: Record) -> None:
    """Copy the record's other fields to `user_data`, as values that a DocBin can hold."""
    fields = {key: value for key, value in record.fields.items() if key != record.text_key}
    written = to_json(fields).encode(errors="replace")
    doc.user_data.update(json.loads(written, parse_int=lambda n: int(n) if len(n) < 19 else n))
    doc.user_data[ORIGIN] = record.place


def make_text_doc(record: Record, nlp: Language) -> Doc:
    """An unannotated Doc for inference, with the record's own tokens if it has them."""
    if not record.tokens:
        return nlp.make_doc(record.text)
    return _doc_of_tokens(replace(record, sentence_starts=None), record.tokens, nlp)


def _doc_of_tokens(record: Record, tokens: Sequence[Range], nlp: Language) -> Doc:
    words = [record.text[start:end] for start, end in tokens]
    # spaCy's reader keeps the tokens of a Doc whose spaces are unknown, and retokenizes any other.
    spaces = None
    if not record.tokens:
        last = (len(record.text), len(record.text))
        spaces = [end < start for (_, end), (start, _) in pairwise([*tokens, last])]
    sentence_starts: list[bool | int | None] | None = None
    if record.sentence_starts is not None:
        starts = [start for start, _ in tokens]
        firsts = {0, *(bisect_left(starts, start) for start in record.sentence_starts)}
        sentence_starts = [i in firsts for i in range(len(tokens))]
    return Doc(nlp.vocab, words=words, spaces=spaces, sent_starts=sentence_starts)


def _mark_sentences(doc: Doc, spans: Iterable[Span]) -> None:
    """Split after final punctuation and at blank lines, but never inside a mention."""
    inside = {i for span in spans for i in range(span.start + 1, span.end)}
    after_stops = Sentencizer(punct_chars=None).predict([doc])[0]
    started = due = False
    for token, after_stop in zip(doc, after_stops, strict=True):
        due = due or after_stop or token.text.count("\n") > 1
        token.is_sent_start = not token.i or (
            due and started and not token.is_space and token.i not in inside
        )
        if not token.is_space:
            started, due = True, False
