"""doccano's JSONL, in each shape that its releases have written."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from ...records.item import Item
from ...records.json_files import to_json
from ...records.offsets import to_utf16
from ...records.options import Options, Unit
from ...records.output import Output, set_aside
from ...records.record import Annotation, Record
from ..general.jsonl import choose_layer, holds_spans, list_layers, other_fields
from .joined_parts import PART, SAME_MENTION, Relation, join_parts, split_parts

LABELS_SUFFIX = ".doccano-labels.json"
# doccano's spans cannot hold scores, so they go in the metadata, which doccano re-exports.
_SCORES = "pnrnet_scores"
_COLOURS = ("#1565c0", "#c62828", "#2e7d32", "#6a1b9a", "#ad5700", "#00695c", "#ad1457", "#4e342e")


def is_doccano(item: Item) -> bool:
    """Check the span layout too: other programs also write "entities", with other offset units."""
    for key in ("label", "labels", "entities", "annotations"):
        if holds_spans(spans := item.data.get(key, False)):
            if any(isinstance(span, dict) for span in spans):
                return isinstance(spans[0], dict) and "start_offset" in spans[0]
            return key.startswith("label") or bool({"cats", "Comments"} & item.data.keys())
    return False


def read_doccano(item: Item, options: Options) -> Iterator[Record]:
    """The annotator is the span's "user", or else the file's name: doccano writes one per user."""
    if not list_layers(item):
        raise item.error('expected a list of spans under "label" or "entities".')
    relations = _read_relations(item)
    key, spans, left_out = choose_layer(replace(item, data=item.data | {"relations": []}), options)
    scores = item.data.get(_SCORES)
    by_user: defaultdict[str | None, dict[Hashable, list[Annotation]]] = defaultdict(dict)
    for place, given in enumerate(spans):
        details = given if isinstance(given, dict) else {}
        span, user = item.span(given), details.get("user")
        score = scores.get(_score_key(span)) if isinstance(scores, dict) else None
        span = replace(span, score=score) if isinstance(score, float | int) else span
        regions = by_user[None if user is None else str(user)]
        region = str(details.get("id"))
        regions[place if region in regions else region] = [span]
    for user, regions in (by_user or {None: {}}).items():
        annotations, unjoined = join_parts(regions, relations, item.error)
        yield item.text_record(
            options,
            *(key, "spans", "relations", "Comments", _SCORES),
            annotations=annotations,
            units=(Unit.CODEPOINTS,) if key == "spans" else (Unit.UTF16,),
            annotator=user or item.path.stem,
            annotator_is_file=user is None,
            empty_is_untouched=True,
        ).leaving_out([*left_out, *unjoined])
        left_out, relations = [], []  # The shape that names users has no relations.


def _read_relations(item: Item) -> list[Relation]:
    given = item.data.get("relations")
    relations = [r if isinstance(r, dict) else {} for r in given] if isinstance(given, list) else []
    return [Relation(str(r.get("from_id")), str(r.get("to_id")), r.get("type")) for r in relations]


def _score_key(span: Annotation) -> str:
    return f"{span.start}-{span.end} {span.label}"


def labels_path(tasks: Path) -> Path:
    return tasks.with_suffix(LABELS_SUFFIX)


def write_doccano(records: Iterable[Record], output: Output) -> None:
    """Rows are buffered: if any mention has gaps, all must use the shape with relations."""
    has_gaps = False
    blanks: dict[str, str] = {}
    with TemporaryFile(dir=output.path.parent) as waiting:
        for record in records:
            row = _describe(record, output)
            has_gaps = has_gaps or bool(row["relations"])
            blanks |= dict.fromkeys(row, "")
            waiting.write(to_json(row).encode(errors="backslashreplace") + b"\n")
        waiting.seek(0)
        # doccano refuses a whole file for one field that is missing from a row, null or NaN.
        given = (json.loads(line, parse_constant=str) for line in waiting)
        rows = (blanks | {key: v for key, v in row.items() if v is not None} for row in given)
        # Write ASCII: doccano guesses the encoding, and gets UTF-8 with few accents wrong.
        with output.path.open("w", encoding="ascii", newline="") as file:
            shaped = rows if has_gaps else map(_without_relations, rows)
            file.writelines(json.dumps(row) + "\n" for row in shaped)
    labels = [
        {"text": label, "background_color": _COLOURS[n % len(_COLOURS)], "text_color": "#ffffff"}
        for n, label in enumerate(sorted(output.labels) + ([PART] if has_gaps else []))
    ]
    output.companions[labels_path(output.path)] = json.dumps(labels, indent=2) + "\n"


def _describe(record: Record, output: Output) -> dict[str, Any]:
    """doccano keeps the other keys as metadata, and exports them again."""
    fields, offset = other_fields(record), to_utf16(record.text)
    for key in ("label", "entities", "relations", "filename", "upload_name"):
        set_aside(fields, key)
    fields.pop(_SCORES, None)
    parts: list[Annotation] = []
    relations = []
    for span in output.spans(record, scores=True, gaps=True):
        output.lost["identifiers"] += span.kb_id is not None
        first = len(parts)
        for part in split_parts(span):
            parts.append(replace(part, fragments=((offset(part.start), offset(part.end)),)))
        relations += [
            {"from_id": a, "to_id": b, "type": SAME_MENTION}
            for a, b in pairwise(range(first, len(parts)))
        ]
    if scores := {_score_key(p): round(p.score, 4) for p in parts if p.score is not None}:
        fields[_SCORES] = scores
    entities = [
        {"id": number, "start_offset": part.start, "end_offset": part.end, "label": part.label}
        for number, part in enumerate(parts)
    ]
    return {**fields, "text": record.text, "entities": entities, "relations": relations}


def _without_relations(row: dict[str, Any]) -> dict[str, Any]:
    del row["relations"]
    spans = [[e["start_offset"], e["end_offset"], e["label"]] for e in row.pop("entities")]
    return row | {"label": spans}
