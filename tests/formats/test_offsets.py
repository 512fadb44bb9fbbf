"""Random nested spans over Unicode text, written in each unit and read back."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from spacy_pnrnet.data.annotations.mentions import trim
from spacy_pnrnet.data.records.offsets import resolve_offsets
from spacy_pnrnet.data.records.options import Unit
from spacy_pnrnet.data.records.record import Annotation, Record
from spacy_pnrnet.errors import InputError

SIZES = {
    Unit.CODEPOINTS: len,
    Unit.UTF16: lambda text: len(text.encode("utf-16-le")) // 2,
    Unit.CODEPOINTS_LF: lambda text: len(text.replace("\r\n", "\n")),
    Unit.UTF16_LF: lambda text: len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2,
}
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\r")
PARTS = st.lists(CHARACTERS | st.sampled_from(["🚀", "\r\n", " ", "a", "𝒳"]), max_size=20)


def written(parts, data, unit, *, with_texts):
    """The record as a tool would write it, and the extents that it means."""
    edges = st.integers(0, len(parts))
    extents = data.draw(st.lists(st.tuples(edges, edges).map(sorted), min_size=1, max_size=5))
    text, meant, annotations = "".join(parts), [], []
    for extent in extents:
        prefixes = ["".join(parts[:edge]) for edge in extent]
        start, end = map(len, prefixes)
        meant.append(trim(text, start, end))
        stored = text[start:end] if with_texts else None
        annotations.append(Annotation.at(*map(SIZES[unit], prefixes), "X", text=stored))
    units = (Unit.CODEPOINTS, Unit.UTF16)
    return Record(path=Path("a"), name="b", text=text, annotations=annotations, units=units), meant


def extents_of(record):
    assert not record.faults
    return [trim(record.text, span.start, span.end) for span in record.annotations]


@given(PARTS, st.data(), st.sampled_from(list(SIZES)))
def test_a_named_unit_reads_back_exactly(parts, data, unit):
    record, meant = written(parts, data, unit, with_texts=False)
    assert extents_of(resolve_offsets(record, unit)) == meant


@given(PARTS, st.data(), st.sampled_from(list(SIZES)))
def test_stored_texts_give_the_same_text_or_a_question(parts, data, unit):
    record, meant = written(parts, data, unit, with_texts=True)
    try:
        found = extents_of(resolve_offsets(record, None))
    except InputError as error:
        assert "Pass --offsets" in str(error)
        return
    assert [record.text[a:b].split() for a, b in found] == [
        record.text[a:b].split() for a, b in meant
    ]
    assert found == meant or unit not in record.units


def test_graphemes_count_a_family_and_an_accented_letter_as_one():
    text = "👩\u200d👩\u200d👧 e\u0301\r\nLima"
    record = Record(
        path=Path("a"),
        name="b",
        text=text,
        annotations=[Annotation.at(4, 8, "X")],
        units=[Unit.UTF16],
    )
    ((start, end),) = extents_of(resolve_offsets(record, Unit.GRAPHEMES))
    assert text[start:end] == "Lima"
    assert "inside a character" in str(*resolve_offsets(record, None).faults)
