"""brat's standoff format: the text in X.txt, and its annotations in X.ann."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ...annotations.attributes import Value, read_attributes, read_value
from ...annotations.mentions import Range, trim
from ...records.options import Options, Unit
from ...records.output import Output
from ...records.record import Annotation, Record, RecordError, read_kb_id
from ...records.sources import Source, without_mark

# Other programs write tabs where brat writes spaces.
_ENTITY = re.compile(r"(T\S*)\t([^\t]+?)[ \t](\d+[ \t]\d+(?:; ?\d+ \d+)*)(?:\t(.*))?", re.DOTALL)
_ATTRIBUTE = re.compile(r"[AM]\d+\t(\S+)[ \t](\S+)(?:[ \t](.+))?")
_NORMALIZATION = re.compile(r"N\d+\t\S+[ \t](\S+)[ \t]([^\t]+)(?:\t(.*))?")
_NOTE = re.compile(r"#\S*\t(\S+)[ \t](\S+)\t(.*)", re.DOTALL)
_ANY_LINE = re.compile(r"([TREAMN]\d+\s|#\S*\t|\*\t)")
# brat shades a span that has this kind of note. Ours holds the score.
_UNCONFIRMED = "AnnotationUnconfirmed"
_SCORE = re.compile(r"pnrnet score (\d\.\d+)")
# A note that lists ids, separated by "|". Each may be followed by "; name; other details".
_NOTED_ID = re.compile(r"(?:^|\|)\s*(\w[\w:./#-]*)\s*(?:;\s*([^;|]*)|(?=\||$))")
# brat's ids are "DATABASE:ID". An id with no database gets this prefix.
_NO_DATABASE = "kb_id:"
# brat takes only ASCII letters, digits, "_" and "-" in a name. Any other is spelled _x00E9_.
_ESCAPE = re.compile(r"_x([0-9A-F]{4}|(?:0[1-9A-F]|10)[0-9A-F]{4})_")
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]|_(?=x[0-9A-F]{4})")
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
    """Each annotator has a folder, so the folder's name is used as the annotator's."""
    stem = Path(source.path.name.removesuffix(".gz")).stem
    text_file, standoff = (source.beside(stem + suffix) for suffix in (".txt", ".ann"))
    if text_file is None or standoff is None:
        raise source.error(f"brat needs both {stem}.txt and {stem}.ann in one folder.")
    annotations, left_out, faults = _read_standoff(standoff, options.id_field)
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


def _read_standoff(
    standoff: Source, id_note: str | None
) -> tuple[list[Annotation], list[str], list[RecordError]]:
    """Return the .ann file's mentions, descriptions of what is left out, and errors."""
    entities: list[tuple[str, Annotation]] = []
    attributes: defaultdict[str, list[tuple[str, Value]]] = defaultdict(list)
    links: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)  # id and name
    scores: dict[str, float] = {}
    faults, left_out = [], []
    for name, line in _read_lines(standoff):
        note = _NOTE.fullmatch(line)
        if entity := _ENTITY.fullmatch(line):
            identity, label, extent, covered = entity.groups()
            ranges = tuple((int(a), int(b)) for a, b in map(str.split, extent.split(";")))
            span = Annotation(ranges, _unescape(label), text=covered, name=name)
            entities.append((identity, span))
        elif attribute := _ATTRIBUTE.fullmatch(line):
            value = read_value(_unescape(attribute[3] or "true"))
            attributes[attribute[2]].append((_unescape(attribute[1]), value))
        elif not id_note and (link := _NORMALIZATION.fullmatch(line)):
            links[link[1]].append((_unescape(link[2].removeprefix(_NO_DATABASE)), link[3]))
        elif note and note[1] == id_note and (noted := _NOTED_ID.findall(note[3])):
            links[note[2]] += noted
        elif note and note[1] == _UNCONFIRMED and (score := _SCORE.fullmatch(note[3])):
            scores[note[2]] = float(score[1])
        elif _ANY_LINE.match(line) and line[0] in _LEFT_OUT:
            left_out.append(_LEFT_OUT[line[0]])
        else:
            cause = f"expected 'T1<tab>LABEL start end<tab>text', and found {line[:40]!r}."
            faults.append(standoff.error(cause, name))
    annotations = []
    for key, span in entities:
        names = dict(links.pop(key, []))
        kb_name = "|".join(name.strip() for name in names.values() if name) or None
        span = replace(span, attributes=_joined(attributes.pop(key, [])), score=scores.get(key))
        annotations.append(replace(span, kb_id=read_kb_id(list(names)), kb_name=kb_name))
    left_out += [_LEFT_OUT["A"] for values in attributes.values() for _ in values]
    left_out += [_LEFT_OUT["N"] for values in links.values() for _ in values]
    return annotations, left_out, faults


def _joined(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    values = {name: list({v for other, v in pairs if other == name and v}) for name, _ in pairs}
    return read_attributes(values)


def _read_lines(standoff: Source) -> list[tuple[str, str]]:
    """Pairs of "line N" and content. A span's text or a note may continue on following lines."""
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
        lines: dict[str, list[str]] = {kind: [] for kind in "TAN#"}
        spans = output.spans(record, scores=True, attributes=True, gaps=True)
        for number, span in enumerate(spans, start=1):
            for kind, line in _describe(f"T{number}", span, record.text):
                lines[kind].append(f"{kind}{len(lines[kind]) + 1}\t{line}\n")
        standoff = "".join(line for each in lines.values() for line in each)
        (output.path / f"{name}.txt").write_bytes(record.text.encode())
        (output.path / f"{name}.ann").write_bytes(standoff.encode())
    configuration = _configure(output.labels, output.attributes)
    (output.path / "annotation.conf").write_bytes(configuration.encode())
    if respelled := sorted(n for n in {*output.labels, *output.attributes} if _as_name(n) != n):
        (output.path / "visual.conf").write_bytes(_display(respelled).encode(errors="replace"))


def _describe(identity: str, span: Annotation, text: str) -> Iterator[tuple[str, str]]:
    """A mention's .ann lines, each as its kind (T, A, N or #) and the content after its id."""
    parts = replace(span, fragments=tuple(_cut_at_line_breaks(text, span)))
    extent = ";".join(f"{start} {end}" for start, end in parts.fragments)
    yield "T", f"{_as_name(span.label)} {extent}\t{parts.text_in(text)}"
    for key, value in span.attributes.items():
        ending = "" if value is True else f" {_as_name(str(value))}"
        yield "A", f"{_as_name(key)} {identity}{ending}"
    for kb_id in span.kb_id.split("|") if span.kb_id else ():
        prefix = "" if re.match(r"[^:]+:.", kb_id) else _NO_DATABASE
        spelled = re.sub(r"\s", _escape, kb_id)
        name = " ".join((span.kb_name or parts.text_in(text)).split())
        yield "N", f"Reference {identity} {prefix}{spelled}\t{name}"
    if span.score is not None:
        yield "#", f"{_UNCONFIRMED} {identity}\tpnrnet score {span.score:.4f}"


def _as_name(label: str) -> str:
    return _NOT_IN_NAME.sub(_escape, label)


def _escape(character: re.Match[str]) -> str:
    code = ord(character[0])
    return f"_x{code:04X}_" if code <= 0xFFFF else f"_x{code:06X}_"


def _unescape(name: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), name)


def _display(names: list[str]) -> str:
    """Build visual.conf, which makes brat display escaped names in their original spelling."""
    lines = [" | ".join((_as_name(name), re.sub(r"[\s|\x00-\x1f]+", " ", name))) for name in names]
    drawing = "SPAN_DEFAULT\tfgColor:black, bgColor:lightgreen, borderColor:darken"
    return "\n".join(["[labels]", *lines, "", "[drawing]", drawing, "ATTRIBUTE_DEFAULT\tglyph:*\n"])


def _cut_at_line_breaks(text: str, span: Annotation) -> Iterator[Range]:
    """brat stores a multi-line span as one fragment per line."""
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
