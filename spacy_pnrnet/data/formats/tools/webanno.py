"""WebAnno TSV 3: one token per row, with a column for each feature of each layer."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...records.offsets import from_utf16
from ...records.options import Options, Unit
from ...records.record import Annotation, Record
from ...records.sources import Source
from .joined_parts import Relation
from .uima_layers import LABEL_FEATURES, NAMED_ENTITY, OWN_LAYERS, Layer, LayerSpan, layered_record

_ROW = re.compile(r"(\d+-\d+(?:\.\d+)?)\t(\d+)-(\d+)\t[^\t]*\t?(.*)")
# A value and its optional [number], which links the rows of a span or names a relation's ends.
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[([\d_]+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
# The file omits text between sentences. We pad the gap with newlines, up to this many.
_MAX_GAP = 100_000


class Header(NamedTuple):
    kind: str  # "SP" for spans, "CH" for chains, "RL" for relations
    full_name: str
    features: list[str]  # one for each of its columns

    @property
    def name(self) -> str:
        return self.full_name.rpartition(".")[2]


class Row(NamedTuple):
    name: str  # "1-2" for a token, and "1-2.1" for a part of it
    place: Annotation
    cells: dict[str, list[tuple[str, str]]]  # by feature: each value, and its number or ""


def read_webanno(source: Source, options: Options) -> Iterator[Record]:
    if not source.head().startswith("#FORMAT=WebAnno TSV 3"):
        raise source.error("only version 3 of WebAnno TSV is read. Export that, or UIMA CAS XMI.")
    tables: list[tuple[Header, list[Row]]] = []
    text, size, sentence = "", 0, []
    edges: set[int] = set()
    for number, line in source.lines():
        if line.startswith(("#T_SP=", "#T_CH=", "#T_RL=")):
            name, *features = line[len("#T_SP=") :].split("|")
            tables.append((Header(line[3:5], name, features or [""]), []))
        elif line.startswith("#Text="):
            sentence.append(_unescape(line.removeprefix("#Text=")))
        elif row := _ROW.fullmatch(line):
            start, end = int(row[2]), int(row[3])
            if sentence:
                if not 0 <= start - size <= _MAX_GAP:
                    cause = f"its sentence starts at {start}, and the one before ends at {size}."
                    raise source.error(cause, f"line {number}")
                written = "\n".join(sentence)
                text += "\n" * (start - size) + written
                size, sentence = start + len(written.encode("utf-16-le")) // 2, []
            edges.update((start, end))
            cells = iter(row[4].split("\t"))
            for header, rows in tables:
                own = zip(header.features, cells, strict=False)
                if filled := {name: _VALUE.findall(cell) for name, cell in own if cell != "_"}:
                    place = Annotation.at(start, end, "", name=f"line {number}")
                    rows.append(Row(row[1], place, filled))
        elif line and not line.startswith("#"):
            cause = f"expected '1-1<tab>start-end<tab>token', and found {line[:40]!r}."
            raise source.error(cause, f"line {number}")
    layers, relations = {}, []
    for header, rows in tables:
        is_own = header.full_name.startswith(OWN_LAYERS)
        if header.kind == "SP" and (is_own or header.full_name == NAMED_ENTITY):
            layers[header.name] = _read_layer(header, rows)
        elif is_own:
            relations += [each for row in rows for each in _read_relations(header, row)]
    values = {"text": text, "units": (Unit.UTF16,), "token_edges": from_utf16(text, edges)}
    yield layered_record(source, layers, relations, options, **values)


def _key(layer: str, row: str, number: str, place: int = 0) -> Hashable:
    """A span's key. WebAnno numbers a span only if it shares a row or covers several rows."""
    return (layer, number) if number.strip("0") else (layer, row, place)


def _read_layer(header: Header, rows: list[Row]) -> Layer:
    # A link has two columns: its roles, and their targets.
    roles = [i for i, name in enumerate(header.features) if name.startswith("ROLE_")]
    slots = {name for i in roles for name in header.features[i : i + 2]}
    layer = Layer([name for name in header.features if name and name not in slots])
    places: defaultdict[Hashable, dict[str, Annotation]] = defaultdict(dict)
    for row in rows:
        for feature in row.cells.keys() - slots:
            for place, (value, number) in enumerate(row.cells[feature]):
                key = _key(header.name, row.name, number, place)
                span = layer.spans.setdefault(key, LayerSpan(row.place))
                if feature and value != "*":
                    span.values[feature] = [_unescape(value)]
                # A span that ends inside a token may be written on the whole token's row too.
                places[key].pop(row.name.partition(".")[0], None)
                places[key][row.name] = row.place
        _merge_with_token(layer, header.name, row)
    for key, span in layer.spans.items():
        start = min(place.start for place in places[key].values())
        end = max(place.end for place in places[key].values())
        span.place = replace(span.place, fragments=((start, end),))
    _count_links(layer, [name for name in slots if name.startswith("ROLE_")], header.name, rows)
    return layer


def _merge_with_token(layer: Layer, name: str, row: Row) -> None:
    """Drop the duplicate of an unnumbered sub-token span from its whole token's row."""
    token, dot, _ = row.name.partition(".")
    whole, part = (layer.spans.get(_key(name, each, "")) for each in (token, row.name))
    if not (dot and whole and part):
        return
    if (whole.place.start, whole.values) == (row.place.start, part.values):
        del layer.spans[_key(name, token, "")]
        part.place = replace(part.place, repaired="written on its whole token too")


def _count_links(layer: Layer, roles: list[str], name: str, rows: list[Row]) -> None:
    """Note each span's links as unread, once, though they are repeated on each of its rows."""
    for row in rows:
        own = next((cell for feature, cell in row.cells.items() if feature in layer.features), [])
        for place, (_, number) in enumerate(own or [("", "")]):
            cells = (row.cells[role][place:][:1] for role in roles if role in row.cells)
            count = sum(value != "*" for cell in cells for value, _ in cell)
            if count and (span := layer.spans.get(_key(name, row.name, number, place))):
                span.unread = ["a link from one span to another"] * count


def _read_relations(header: Header, row: Row) -> Iterator[Relation]:
    """Relations are on the target's row. The last column has the source row and span numbers."""
    column = header.features[-1]
    layer = column.rpartition(".")[2]
    labels = next((row.cells[name] for name in LABEL_FEATURES if name in row.cells), [])
    for place, (source, numbers) in enumerate(row.cells.get(column, [])):
        first, _, second = numbers.partition("_")
        label = _unescape(labels[place][0]) if place < len(labels) else None
        yield Relation(_key(layer, source, first), _key(layer, row.name, second), label)


def _unescape(text: str) -> str:
    """Undo backslash escapes. Up to version 3.1, non-ASCII text uses Java's UTF-16 escapes."""

    def restore(escape: re.Match[str]) -> str:
        if escape[1]:
            return bytes.fromhex(escape[1].replace("\\u", "")).decode("utf-16-be", "replace")
        return _ESCAPES.get(escape[2], escape[2])

    return re.sub(r"((?:\\u[0-9a-fA-F]{4})+)|\\(.)", restore, text)
