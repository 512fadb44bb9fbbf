"""Checks and repairs a record's annotations, and notes every change."""

from collections.abc import Iterator
from dataclasses import replace

from ...annotations.mentions import Key, Mention, Range, trim
from ...records.record import REJECTED, Annotation, Record

MAX_CHARACTERS = 1_000_000  # spaCy's own limit


def repair(record: Record) -> Record:
    """The record's offsets must already be character offsets into its text."""
    if faults := [record.error(cause, about) for cause, about in _find_faults(record)]:
        return record.failed(faults)
    if record.annotations is None:
        return record
    changes = []
    kept: dict[Key, Annotation] = {}
    rejected = list(record.coverage.rejected)
    for given in record.annotations:
        fragments = () if given.dropped not in (None, REJECTED) else _join(record.text, given)
        label = given.label.strip()
        if fragments and given.dropped:
            rejected.append(Mention(fragments, label))
            notes = ["learned as wrong: rejected"]
        elif not fragments:
            notes = [f"dropped: {given.dropped or 'empty or all whitespace'}"]
        elif (fragments, label) in kept:
            kept[fragments, label], notes = merge_duplicate(kept[fragments, label], given)
        else:
            is_same = (fragments, label) == given.key
            clean = given if is_same else replace(given, fragments=fragments, label=label)
            kept[clean.key], notes = clean, list(_describe(given, clean))
        changes += [record.change(note, given) for note in notes]
    labels = record.coverage.labels
    coverage = replace(
        record.coverage,
        labels=None if labels is None else labels | {label for _, label in kept},
        rejected=tuple(mention for mention in rejected if mention.key not in kept),
    )
    return record.changed(changes, annotations=list(kept.values()), coverage=coverage)


def merge_duplicate(kept: Annotation, other: Annotation) -> tuple[Annotation, list[str]]:
    """Merge two copies of a mention. Also returns notes of it, and of each value that is lost."""
    merged = {**other.attributes, **kept.attributes}
    lost = [name for name, value in other.attributes.items() if merged[name] != value]
    notes = ["dropped: a duplicate"] + ["dropped: an attribute's second value"] * len(lost)
    if not kept.kb_id:
        kept = with_link(kept, other)
    elif other.kb_id not in (None, kept.kb_id):
        notes.append("dropped: a mention's second identifier")
    return replace(kept, attributes=merged), notes


def with_link(span: Annotation, other: Annotation) -> Annotation:
    return replace(span, kb_id=other.kb_id, kb_name=other.kb_name, kb_score=other.kb_score)


def _find_faults(record: Record) -> Iterator[tuple[str, Annotation | None]]:
    if len(record.text) > MAX_CHARACTERS:
        yield f"its text is over {MAX_CHARACTERS:,} characters. Divide it.", None
    try:
        record.text.encode()
    except UnicodeEncodeError as error:
        yield f"its text is not valid Unicode: {error}.", None
    for span in record.spans:
        if span.dropped not in (None, REJECTED):
            continue
        if not span.label.strip():
            yield f"{span} has no label.", span
        elif any(start > end for start, end in span.fragments):
            yield f"{span} ends before it starts.", span
        elif any(start < 0 or end > len(record.text) for start, end in span.fragments):
            yield f"{span} lies outside the text's {len(record.text)} characters.", span


def _join(text: str, span: Annotation) -> tuple[Range, ...]:
    """The span's fragments, sorted, trimmed, and merged where only whitespace separates them."""
    joined: list[Range] = []
    for start, end in sorted(trim(text, *fragment) for fragment in span.fragments):
        if start == end:
            continue
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return tuple(joined)


def _describe(given: Annotation, clean: Annotation) -> Iterator[str]:
    if given.repaired:
        yield f"repaired: {given.repaired}"
    if len(clean.fragments) < len(given.fragments):
        yield "joined: fragments with only whitespace between"
    elif sorted(given.fragments) != list(clean.fragments):
        yield "trimmed: whitespace at an edge"
    if clean.label != given.label:
        yield "trimmed: whitespace around the label"
