"""A record as a Doc: offsets checked, spans put on tokens, and every change noted."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from .record import Annotation, Record, RecordError


class Misaligned(StrEnum):
    """What to do with a span whose edge falls inside a token."""

    WIDEN = "widen"
    SPLIT = "split"  # the gold Doc's token, so the span stays exact and a tokenizer can miss it
    DROP = "drop"
    FAIL = "fail"


class Change(NamedTuple):
    """A repair or a drop."""

    file: str
    record: str
    start: int
    end: int
    label: str
    change: str


def make_doc(
    record: Record, nlp: Language, *, spans_key: str, misaligned: Misaligned
) -> tuple[Doc, list[Change]]:
    changes = []

    def note(annotation: Annotation, change: str) -> None:
        changes.append(Change(str(record.path), record.name, *annotation, change))

    trimmed = []
    for annotation in record.annotations or ():
        start, end = _trim(record, annotation)
        if start == end:
            note(annotation, "dropped: empty or all whitespace")
            continue
        if (start, end) != annotation[:2]:
            note(annotation, "trimmed: whitespace at an edge")
        if annotation.label != annotation.label.strip():
            note(annotation, "trimmed: whitespace around the label")
        trimmed.append((annotation, start, end))

    tokens = list(record.tokens or _tokenize(record, nlp))
    uncut = {edge for token in tokens for edge in token}
    if misaligned is Misaligned.SPLIT:
        tokens = _split_tokens(tokens, sorted({edge for _, *edges in trimmed for edge in edges}))
    doc = _doc_of_tokens(record, tokens, nlp)
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]

    spans: set[tuple[int, int, str]] = set()
    for annotation, start, end in trimmed:
        if start not in uncut or end not in uncut:
            if misaligned is Misaligned.FAIL:
                raise _span_error(record, annotation, "has an edge inside a token")
            action = {"widen": "widened", "split": "token split", "drop": "dropped"}[misaligned]
            note(annotation, f"{action}: an edge inside a token")
            if misaligned is Misaligned.DROP:
                continue
        span = (bisect_right(ends, start), bisect_left(starts, end), annotation.label.strip())
        if span in spans:
            note(annotation, "dropped: a duplicate")
        spans.add(span)
    if record.annotations is not None:
        ordered = sorted(spans, key=lambda span: (span[0], -span[1], span[2]))
        doc.spans[spans_key] = [Span(doc, *span) for span in ordered]
    return doc, changes


def _span_error(record: Record, annotation: Annotation, cause: str) -> RecordError:
    start, end, label = annotation
    return RecordError(record.path, record.name, f"the span {start}-{end} {label!r} {cause}.")


def _trim(record: Record, annotation: Annotation) -> tuple[int, int]:
    start, end, label = annotation
    if not label.strip():
        raise _span_error(record, annotation, "has no label")
    if start > end:
        raise _span_error(record, annotation, "ends before it starts")
    if start < 0 or end > len(record.text):
        size = len(record.text)
        raise _span_error(record, annotation, f"lies outside the text's {size} characters")
    text = record.text[start:end]
    start += len(text) - len(text.lstrip())
    return start, start + len(text.strip())


def _tokenize(record: Record, nlp: Language) -> list[tuple[int, int]]:
    try:
        doc = nlp.make_doc(record.text)
    except ValueError as error:  # longer than `nlp.max_length`, or not valid Unicode
        raise RecordError(record.path, record.name, str(error)) from None
    if doc.text != record.text:
        raise RecordError(record.path, record.name, "the tokenizer changed the text.")
    return [(token.idx, token.idx + len(token)) for token in doc]


def _split_tokens(tokens: Sequence[tuple[int, int]], cuts: list[int]) -> list[tuple[int, int]]:
    return [
        part
        for start, end in tokens
        for part in pairwise(
            [start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]
        )
    ]


def _doc_of_tokens(record: Record, tokens: Sequence[tuple[int, int]], nlp: Language) -> Doc:
    words = [record.text[start:end] for start, end in tokens]
    # spaCy's reader keeps the tokens of a Doc whose spaces are unknown, and retokenizes any other.
    spaces = None
    if not record.tokens:
        last = (len(record.text), len(record.text))
        spaces = [end < start for (_, end), (start, _) in pairwise([*tokens, last])]
    sentence_starts: list[bool | int | None] | None = None
    if record.sentence_starts is not None:
        starts = [start for start, _ in tokens]
        firsts = {bisect_left(starts, start) for start in record.sentence_starts}
        sentence_starts = [i in firsts for i in range(len(tokens))]
    return Doc(nlp.vocab, words=words, spaces=spaces, sent_starts=sentence_starts)
