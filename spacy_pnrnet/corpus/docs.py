"""A record as a Doc: offsets checked, spans put on tokens, and every change noted."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spacy.language import Language
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from ..formats.offsets import trim
from ..formats.options import Empty, Misaligned, Options
from ..formats.record import Annotation, Change, Record

_ACTIONS = {
    Misaligned.WIDEN: "widened",
    Misaligned.SPLIT: "token split",
    Misaligned.DROP: "dropped",
}


def make_doc(record: Record, nlp: Language, options: Options) -> tuple[Doc, list[Change]]:
    """The record's offsets must have been resolved."""
    changes: list[Change] = []
    misaligned = options.misaligned or (Misaligned.SPLIT if record.benchmark else Misaligned.WIDEN)
    trimmed = list(_clean(record, changes))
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
                raise record.error(f"{annotation} has an edge inside a token.")
            action = _ACTIONS[misaligned]
            changes.append(record.change(f"{action}: an edge inside a token", annotation))
            if misaligned is Misaligned.DROP:
                continue
        span = (bisect_right(ends, start), bisect_left(starts, end), annotation.label.strip())
        if span in spans:
            changes.append(record.change("dropped: a duplicate", annotation))
        spans.add(span)
    if record.annotations or (record.annotations is not None and options.empty is Empty.GOLD):
        ordered = sorted(spans, key=lambda span: (span[0], -span[1], span[2]))
        doc.spans[options.spans_key] = [Span(doc, *span) for span in ordered]
    if record.find_sentences:
        _mark_sentences(doc, spans)
    return doc, changes


def _clean(record: Record, changes: list[Change]) -> Iterator[tuple[Annotation, int, int]]:
    """The annotations that can be gold, each with its trimmed extent."""
    for annotation in record.annotations or ():
        notes = [f"repaired: {annotation.repaired}"] if annotation.repaired else []
        start, end = trim(record.text, annotation)
        dropped = annotation.dropped
        if not dropped:
            _check(record, annotation)
            if any(record.text[a:b].strip() for a, b in annotation.gaps):
                dropped = "discontinuous"
            elif start == end:
                dropped = "empty or all whitespace"
        if dropped:
            changes.append(record.change(f"dropped: {dropped}", annotation))
            continue
        if annotation.gaps:
            notes.append("joined: fragments with only whitespace between")
        if (start, end) != annotation[:2]:
            notes.append("trimmed: whitespace at an edge")
        if annotation.label != annotation.label.strip():
            notes.append("trimmed: whitespace around the label")
        changes += [record.change(note, annotation) for note in notes]
        yield annotation, start, end


def _check(record: Record, annotation: Annotation) -> None:
    if not annotation.label.strip():
        raise record.error(f"{annotation} has no label.")
    if annotation.start > annotation.end:
        raise record.error(f"{annotation} ends before it starts.")
    if annotation.start < 0 or annotation.end > len(record.text):
        raise record.error(f"{annotation} lies outside the text's {len(record.text)} characters.")


def _tokenize(record: Record, nlp: Language) -> list[tuple[int, int]]:
    try:
        doc = nlp.make_doc(record.text)
    except ValueError as error:  # longer than `nlp.max_length`, or not valid Unicode
        raise record.error(str(error)) from None
    if doc.text != record.text:
        raise record.error("the tokenizer changed the text.")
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
        firsts = {0, *(bisect_left(starts, start) for start in record.sentence_starts)}
        sentence_starts = [i in firsts for i in range(len(tokens))]
    return Doc(nlp.vocab, words=words, spaces=spaces, sent_starts=sentence_starts)


def _mark_sentences(doc: Doc, spans: set[tuple[int, int, str]]) -> None:
    """Split after stops and at blank lines, but never inside a mention."""
    inside = {i for start, end, _ in spans for i in range(start + 1, end)}
    after_stops = Sentencizer(punct_chars=None).predict([doc])[0]
    started = due = False
    for token, after_stop in zip(doc, after_stops, strict=True):
        due = due or after_stop or token.text.count("\n") > 1
        token.is_sent_start = not token.i or (
            due and started and not token.is_space and token.i not in inside
        )
        if not token.is_space:
            started, due = True, False
