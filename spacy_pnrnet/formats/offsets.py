"""A file's offsets, in whatever unit they count, as indices into the text."""

import re
from collections.abc import Sequence

import regex

from .options import Unit
from .record import Annotation, Record

Reading = list[Annotation]

# What a span's stored text may show its offsets to count, whatever the tool documents.
_PROVABLE_UNITS = (Unit.CODEPOINTS, Unit.UTF16, Unit.CODEPOINTS_LF, Unit.UTF16_LF)
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def resolve_offsets(record: Record, chosen: Unit | None) -> Record:
    """Take the user's unit; else the one that stored texts bear out; else the documented one."""
    if not record.units or not record.annotations:
        return record
    given = record.annotations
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
        bad = next(a for a in given if _read(record.text, [a], unit, 0) is None)
        raise record.error(
            f"{bad} lies outside the text, or inside a character, if offsets count {unit}."
        )
    unit, reading = _choose(record, readings, expected)

    changes = []
    for before, after in zip(given, reading, strict=True):
        if before[:2] != after[:2]:
            cause = "the byte-order mark" if unit is Unit.CODEPOINTS else unit
            changes.append(record.change(f"moved: its offsets counted {cause}", before))
        if not after.dropped and not _agrees(record.text, after):
            stored, covered = _visible(after.text or ""), _covered(record.text, after)
            if not (record.loose_texts and (stored in covered or covered in stored)):
                found = record.text[after.start : after.end]
                raise record.error(f"{before} should cover {after.text!r}, and covers {found!r}.")
            changes.append(record.change("kept: its stored text differs a little", before))
    return record.changed(changes, annotations=reading, units=())


def _choose(
    record: Record, readings: list[tuple[Unit, Reading]], expected: Sequence[Unit]
) -> tuple[Unit, Reading]:
    ranks = [
        (sum(_agrees(record.text, a) for a in reading), unit in expected)
        for unit, reading in readings
    ]
    best = [pair for pair, rank in zip(readings, ranks, strict=True) if rank == max(ranks)]
    for unit, reading in best[1:]:
        for first, other in zip(best[0][1], reading, strict=True):
            if trim(record.text, first) != trim(record.text, other):
                one, two = (record.text[a.start : a.end] for a in (first, other))
                raise record.error(
                    f"a span covers {one!r} if offsets count {best[0][0]}, and {two!r} if they "
                    f"count {unit}. Pass --offsets to say which."
                )
    return best[0]


def trim(text: str, annotation: Annotation) -> tuple[int, int]:
    """Its extent without the whitespace at its edges."""
    covered = text[annotation.start : annotation.end]
    start = annotation.start + len(covered) - len(covered.lstrip())
    return start, start + len(covered.strip())


def _read(text: str, annotations: Sequence[Annotation], unit: Unit, shift: int) -> Reading | None:
    """None if an offset falls outside the text or inside a character."""
    places = _places(text, unit)

    def place(offset: int) -> int:
        index = places[offset - shift] if offset >= shift else None
        if index is None:
            raise IndexError
        return index

    try:
        return [
            a._replace(
                start=place(a.start),
                end=place(a.end),
                gaps=tuple((place(start), place(end)) for start, end in a.gaps),
            )
            for a in annotations
        ]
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
    return annotation.text is None or _visible(annotation.text) == _covered(text, annotation)


def _covered(text: str, annotation: Annotation) -> str:
    edges = [annotation.start, *(edge for gap in annotation.gaps for edge in gap), annotation.end]
    return _visible("".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))


def _visible(text: str) -> str:
    """Tools collapse and rewrite the whitespace in the texts that they store."""
    return "".join(text.split())
