"""WebAnno TSV 3: a token a row, with a column for each feature of each layer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..records.offsets import from_utf16
from ..records.options import Options, Unit
from ..records.record import Annotation, Record
from ..records.sources import Source
from .inception import NAMED_ENTITY, OWN_LAYERS, labelled, layer_of, layered_record

_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d+)-(\d+)\t([^\t]*)\t?(.*)")
# A value, and the number that ties together the rows of one span.
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
# Text between sentences is not stored, and is filled with no more than this.
_MAX_GAP = 100_000


def read_webanno(source: Source, options: Options) -> Iterator[Record]:
    if not source.head().startswith("#FORMAT=WebAnno TSV 3"):
        raise source.error("only version 3 of WebAnno TSV is read. Export that, or UIMA CAS XMI.")
    columns: list[str | None] = []
    spans: defaultdict[str, dict[object, Annotation]] = defaultdict(dict)
    text, size, sentence = "", 0, []
    edges: set[int] = set()
    for number, line in source.lines():
        if line.startswith(("#T_SP=", "#T_CH=", "#T_RL=")):
            columns += _name_columns(line)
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
            for column, cell in zip(columns, row[5].split("\t"), strict=False):
                values = _VALUE.finditer(cell) if column and cell != "_" else ()
                for place, value in enumerate(values):
                    key = value[2] or (number, place)
                    first = spans[column or ""].get(key)
                    label = None if value[1] == "*" else _unescape(value[1])
                    span = labelled(start, end, label, name=f"line {number}")
                    spans[column or ""][key] = _extend(first, span) if first else span
        elif line and not line.startswith("#"):
            cause = f"expected '1-1<tab>start-end<tab>token', and found {line[:40]!r}."
            raise source.error(cause, f"line {number}")
    layers = {}
    for name in filter(None, columns):
        # A feature may have no cell for a span that another feature of its layer has.
        siblings = [spans[other] for other in list(spans) if layer_of(other) == layer_of(name)]
        every = {key: span for sibling in siblings for key, span in sibling.items()}
        layers[name] = [
            spans[name].get(key) or labelled(span.start, span.end, None, name=span.name)
            for key, span in every.items()
        ]
    edges = set(from_utf16(text, edges))
    yield layered_record(
        source, layers, options, text=text, units=(Unit.UTF16,), token_edges=frozenset(edges)
    )


def _extend(first: Annotation, more: Annotation) -> Annotation:
    return replace(first, fragments=((min(first.start, more.start), max(first.end, more.end)),))


def _name_columns(header: str) -> list[str | None]:
    """Each is "Layer.feature", or None if it holds no value of a span."""
    kind, *features = header[len("#T_SP=") :].split("|")
    names: list[str | None] = []
    for before, feature in zip(["", *features], features or [""], strict=False):
        is_slot = feature.startswith("ROLE_") or before.startswith("ROLE_")
        is_own = kind.startswith(OWN_LAYERS) and feature and not is_slot
        is_label = is_own or (kind == NAMED_ENTITY and feature)
        is_read = header.startswith("#T_SP=") and is_label
        names.append(f"{kind.rpartition('.')[2]}.{feature}" if is_read else None)
    return names


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
