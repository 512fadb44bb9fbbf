"""Convert a file's offsets, which may count UTF-16 units or graphemes, to string indices."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import regex

from ..annotations.mentions import trim
from .options import Unit
from .record import Annotation, Record

Reading = list[Annotation]

NOT_INCLUSIVE = "covers its stored text with an exclusive end. Drop --offsets inclusive."
# Units to try against the spans' stored texts, even if the tool documents a different one.
_PROVABLE_UNITS = (Unit.CODEPOINTS, Unit.UTF16, Unit.CODEPOINTS_LF, Unit.UTF16_LF)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def resolve_offsets(record: Record, chosen: Unit | None) -> Record:
    """Use the user's unit, else the one that fits the spans' stored texts, else the tool's."""
    if not record.units or not record.annotations:
        return record
    given = record.annotations
    if chosen is Unit.INCLUSIVE:
        for span in given:
            if span.text and span.text == span.text_in(record.text):
                raise record.error(f"{span} {NOT_INCLUSIVE}", span)
    expected = [chosen] if chosen else record.units
    provable = () if chosen or all(a.text is None for a in given) else _PROVABLE_UNITS
    readings = [
        (unit, reading)
        for unit in dict.fromkeys([*expected, *provable])
        for shift in range(1 + record.had_byte_order_mark)
        if (reading := _read(record.text, given, unit, shift)) is not None
    ]
    if not readings:
        unit = expected[0]
        cause = f"lies outside the text, or inside a character, if offsets count {unit}."
        bad = (a for a in given if _read(record.text, [a], unit, 0) is None)
        return record.failed(record.error(f"{a} {cause}", a) for a in bad)
    unit, reading = _choose(record, readings, expected)

    changes, faults = [], []
    confirmed = max((a.end for a in reading if a.text and _agrees(record.text, a)), default=0)
    for before, after in zip(given, reading, strict=True):
        if before.fragments != after.fragments:
            cause = "the byte-order mark" if unit is Unit.CODEPOINTS else unit
            cause = "the last character as the end" if unit is Unit.INCLUSIVE else cause
            changes.append(record.change(f"moved: its offsets counted {cause}", before))
        if after.dropped or _agrees(record.text, after):
            continue
        if record.loose_texts and _nearly_agrees(record.text, after, confirmed):
            changes.append(record.change("kept: its stored text differs a little", before))
        else:
            found = after.text_in(record.text)
            cause = f"{before} should cover {after.text!r}, and covers {found!r}."
            longer = _read(record.text, [before], Unit.INCLUSIVE, 0)
            if longer and _agrees(record.text, longer[0]):
                cause += " If an end is the last character's offset, pass --offsets inclusive."
            faults.append(record.error(cause, before))
    return record.changed(changes, annotations=reading, units=(), faults=faults)


def _choose(
    record: Record, readings: list[tuple[Unit, Reading]], expected: Sequence[Unit]
) -> tuple[Unit, Reading]:
    text = record.text
    if all(reading == readings[0][1] for _, reading in readings):
        return readings[0]
    ranks = [
        (
            sum(_agrees(text, a) for a in reading),
            unit in expected,
            not any(_is_in_word(text, edge) for a in reading for edge in (a.start, a.end)),
        )
        for unit, reading in readings
    ]
    best = [pair for pair, rank in zip(readings, ranks, strict=True) if rank == max(ranks)]
    for unit, reading in best[1:]:
        for first, other in zip(best[0][1], reading, strict=True):
            if trim(text, first.start, first.end) != trim(text, other.start, other.end):
                raise record.error(
                    f"a span covers {first.text_in(text)!r} if offsets count {best[0][0]}, and "
                    f"{other.text_in(text)!r} if they count {unit}. Pass --offsets to say which."
                )
    return best[0]


def _is_in_word(text: str, edge: int) -> bool:
    return 0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum()


def to_utf16(text: str) -> Callable[[int], int]:
    """A function from an index into `text` to the UTF-16 offset that JavaScript and Java use."""
    pairs = [match.start() for match in _ASTRAL.finditer(text)]
    return lambda index: index + bisect_left(pairs, index)


def from_utf16(text: str, offsets: Iterable[int]) -> frozenset[int]:
    """Convert UTF-16 offsets to indices, skipping any outside `text` or inside a character."""
    places = _places(text, Unit.UTF16)
    return frozenset(index for n in offsets if n < len(places) and (index := places[n]) is not None)


def _read(text: str, annotations: Sequence[Annotation], unit: Unit, shift: int) -> Reading | None:
    """Convert the offsets from `unit`. None if one is outside the text or inside a character."""
    places, extra = _places(text, unit), unit is Unit.INCLUSIVE

    def place(offset: int) -> int:
        index = places[offset - shift] if offset >= shift else None
        if index is None:
            raise IndexError
        return index

    def move(annotation: Annotation) -> Annotation:
        fragments = tuple((place(a), place(b + extra)) for a, b in annotation.fragments)
        is_same = fragments == annotation.fragments
        return annotation if is_same else replace(annotation, fragments=fragments)

    try:
        return list(map(move, annotations))
    except IndexError:
        return None


def _places(text: str, unit: Unit) -> Sequence[int | None]:
    """The index in `text` of each offset."""
    if unit is Unit.GRAPHEMES:
        return [*(match.start() for match in regex.finditer(r"\X", text)), len(text)]
    pairs = unit.startswith("utf16") and _ASTRAL.search(text)
    joins = unit.endswith("-lf") and "\r\n" in text
    if not (pairs or joins):
        return range(len(text) + 1)
    places: list[int | None] = []
    for index, character in enumerate(text):
        if not (joins and index and text.startswith("\r\n", index - 1)):
            places += [index, None] if pairs and character > "\uffff" else [index]
    return [*places, len(text)]


def _agrees(text: str, annotation: Annotation) -> bool:
    if annotation.text is None:
        return True
    # Label Studio writes a line break as a backslash and an "n".
    spellings = (annotation.text, re.sub(r"\\[nr]", "", annotation.text))
    return _visible(annotation.text_in(text)) in map(_visible, spellings)


def _nearly_agrees(text: str, annotation: Annotation, confirmed: int) -> bool:
    """Whether only the stored text is wrong. Offsets up to `confirmed` are known to be right."""
    stored, covered = (annotation.text or "").casefold(), annotation.text_in(text).casefold()
    shorter, longer = sorted((_visible(stored), _visible(covered)), key=len)
    shares_word = not set(stored.split()).isdisjoint(covered.split())
    if annotation.end <= confirmed and (shares_word or shorter in longer):
        return True
    cuts_word = _is_in_word(text, annotation.start) or _is_in_word(text, annotation.end)
    # An edit to the text would have shifted the end, so a matching last word is also enough.
    return not cuts_word and (shorter in longer or stored.split()[-1:] == covered.split()[-1:])


def _visible(text: str) -> str:
    """Remove whitespace, because tools collapse or rewrite it in the span texts they store."""
    return "".join(text.split())
