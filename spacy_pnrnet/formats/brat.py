"""brat's standoff format: the text in X.txt, and its annotations in X.ann."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..annotations.attributes import Value, read_value
from ..annotations.mentions import Range, trim
from ..records.options import Options, Unit
from ..records.output import Output
from ..records.record import Annotation, Record
from ..records.sources import Source, without_mark

# Other programs write tabs where brat writes spaces.
_ENTITY = re.compile(r"(T\S*)\t([^\t]+?)[ \t](\d+[ \t]\d+(?:; ?\d+ \d+)*)(?:\t(.*))?", re.DOTALL)
_ATTRIBUTE = re.compile(r"[AM]\d+\t(\S+)[ \t](\S+)(?:[ \t](.+))?")
_ANY_LINE = re.compile(r"([TREAMN]\d+\s|#\S*\t|\*\t)")
_LEFT_OUT = {
    "R": "a relation",
    "*": "a relation",
    "E": "an event",
    "A": "an attribute of an event",
    "M": "an attribute of an event",
    "N": "a normalization",
    "#": "a note",
}


def read_brat(source: Source, options: Options) -> Iterator[Record]:
    """Each annotator has a folder, so the folder's name is theirs."""
    stem = Path(source.path.name.removesuffix(".gz")).stem
    text_file, standoff = (source.beside(stem + suffix) for suffix in (".txt", ".ann"))
    if text_file is None or standoff is None:
        raise source.error(f"brat needs both {stem}.txt and {stem}.ann in one folder.")
    entities: list[tuple[str, Annotation]] = []
    attributes: defaultdict[str, list[tuple[str, Value]]] = defaultdict(list)
    faults, left_out = [], []
    for name, line in _read_lines(standoff):
        if entity := _ENTITY.fullmatch(line):
            identity, label, extent, covered = entity.groups()
            ranges = tuple((int(a), int(b)) for a, b in map(str.split, extent.split(";")))
            entities.append((identity, Annotation(ranges, label, text=covered, name=name)))
        elif attribute := _ATTRIBUTE.fullmatch(line):
            attributes[attribute[2]].append((attribute[1], read_value(attribute[3] or True)))
        elif _ANY_LINE.match(line) and line[0] in _LEFT_OUT:
            left_out.append(_LEFT_OUT[line[0]])
        else:
            cause = f"expected 'T1<tab>LABEL start end<tab>text', and found {line[:40]!r}."
            faults.append(standoff.error(cause, name))
    annotations = [replace(a, attributes=_joined(attributes.pop(key, []))) for key, a in entities]
    left_out += [_LEFT_OUT["A"] for values in attributes.values() for _ in values]
    marked = text_file.read()
    text = without_mark(marked)
    yield Record(
        path=standoff.path,
        text=text,
        annotations=annotations,
        faults=faults,
        fields={"file": text_file.relative_name},
        units=(Unit.CODEPOINTS, Unit.CODEPOINTS_LF),
        had_byte_order_mark=text != marked,
        loose_texts=True,
        annotator=source.path.absolute().parent.name,
        empty_is_untouched=True,
    ).leaving_out(left_out)


def _joined(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    values = {name: list({v for other, v in pairs if other == name and v}) for name, _ in pairs}
    return {name: read_value(each) for name, each in values.items() if each}


def _read_lines(standoff: Source) -> list[tuple[str, str]]:
    """Each with its name. A span's text or a note may run on over the lines after it."""
    lines: list[tuple[str, str]] = []
    # A lone carriage return can be part of a span's text.
    for number, line in enumerate(map(str.strip, standoff.text().split("\n")), start=1):
        runs_on = lines and lines[-1][1][0] in "T#" and lines[-1][1].count("\t") > 1
        if line and runs_on and not (_ANY_LINE.match(line) or _ENTITY.match(line)):
            lines[-1] = (lines[-1][0], f"{lines[-1][1]}\n{line}")
        elif line:
            lines.append((f"line {number}", line))
    return lines


def write_brat(records: Iterable[Record], output: Output) -> None:
    for name, record in output.name_files(records):
        lines: list[str] = []
        attributes: list[str] = []
        for number, span in enumerate(output.spans(record, attributes=True, gaps=True), start=1):
            output.lost["labels as they are spelled"] += _as_name(span.label) != span.label
            parts = replace(span, fragments=tuple(_cut_at_line_breaks(record.text, span)))
            extent = ";".join(f"{start} {end}" for start, end in parts.fragments)
            lines.append(
                f"T{number}\t{_as_name(span.label)} {extent}\t{parts.text_in(record.text)}"
            )
            for key, value in span.attributes.items():
                spelled = key if value is True else f"{key}{value}"
                output.lost["attributes as they are spelled"] += _as_name(spelled) != spelled
                ending = "" if value is True else f" {_as_name(str(value))}"
                attributes.append(f"A{len(attributes) + 1}\t{_as_name(key)} T{number}{ending}")
        standoff = "".join(f"{line}\n" for line in (*lines, *attributes))
        (output.path / f"{name}.txt").write_bytes(record.text.encode())
        (output.path / f"{name}.ann").write_bytes(standoff.encode())
    (output.path / "annotation.conf").write_bytes(
        _configure(output.labels, output.attributes).encode()
    )


def _as_name(label: str) -> str:
    """Whitespace would end it, and the rest mean something in annotation.conf."""
    return re.sub(r"[^\w-]", "_", label)


def _cut_at_line_breaks(text: str, span: Annotation) -> Iterator[Range]:
    """brat's own way to store a span that runs over several lines."""
    for start, end in span.fragments:
        for line in text[start:end].splitlines(keepends=True):
            if line.strip():
                yield trim(text, start, start + len(line))
            start += len(line)


def _configure(labels: set[str], attributes: dict[str, set[Value]]) -> str:
    lines = ["[entities]", *sorted({*map(_as_name, labels)}), "", "[relations]"]
    # Without this, brat flags every nested span as an error.
    lines += ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>", "", "[events]", ""]
    lines.append("[attributes]")
    for name, values in sorted(attributes.items()):
        choices = "|".join(sorted(_as_name(value) for value in values if isinstance(value, str)))
        lines.append(f"{_as_name(name)}\tArg:<ENTITY>" + (f", Value:{choices}" if choices else ""))
    return "\n".join(lines) + "\n"
