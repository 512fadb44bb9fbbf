"""A text with a list of spans, under their usual keys. This is also the shape that we write.

{"text": "Bank of Peru", "spans": [{"start": 8, "end": 12, "label": "GPE"}]}
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...annotations.coverage import Coverage
from ...annotations.nesting import find_parents
from ...records.item import Item
from ...records.json_files import write_json_lines
from ...records.keys import SPAN_KEYS, START_KEYS, find_key
from ...records.options import Options, Unit
from ...records.output import Output, set_aside
from ...records.record import REJECTED, Annotation, Record, read_kb_id
from .strings import as_string_span, by_label, find_strings

SIMPLEST_SHAPE = '{"text": "Ana left.", "spans": [{"start": 0, "end": 3, "label": "PER"}]}'
_COVERAGE = "gold_coverage"


def holds_spans(value: Any) -> bool:
    """Whether the value is a list of spans (or empty), rather than, say, a list of class names."""
    return isinstance(value, list) and all(
        find_key(span, (*START_KEYS, "span", "offsets")) or as_string_span(span)
        if isinstance(span, dict)
        else isinstance(span, list)
        for span in value[:1]
    )


def list_layers(item: Item) -> dict[str, list[Any]]:
    """The item's layers (lists of spans) by key. `Doc.to_json` nests them under "spans"."""
    keys = filter(None, (find_key(item.data, [name]) for name in SPAN_KEYS))
    layers = {key: spans for key in keys if (spans := _as_spans(key, item.data[key])) is not None}
    groups = None if "spans" in layers else item.data.get("spans")
    if isinstance(groups, dict):
        layers.update({key: item.list_in(groups, key) for key in groups})
    elif groups is not None:
        layers["spans"] = item.list_in(item.data, "spans")
    return layers


def _as_spans(key: str, value: Any) -> list[Any] | None:
    if holds_spans(value):
        return value
    strings = by_label(value)
    # A dict under "label(s)" holds text categories, and one under "spans" may be spaCy's groups.
    is_other = find_key([key], ("label", "labels")) or (key == "spans" and not strings)
    return None if is_other else strings


def choose_layer(item: Item, options: Options) -> tuple[str | None, list[Any], list[str]]:
    """Return the key of the gold layer, its spans, and descriptions of what is left out."""
    layers = list_layers(item)
    named = _as_spans(options.layer, item.data.get(options.layer)) if options.layer else None
    if options.layer and named is not None:
        layers[options.layer] = named
    if options.layer and options.layer not in layers and any(layers.values()):
        raise item.error(f"it has spans under {', '.join(layers)}, and not {options.layer!r}.")
    left_out = []
    # Tools re-export unknown keys, so our predictions may come back next to the corrected spans.
    if not options.layer and len(layers) > 1 and _are_predictions(layers.get("spans")):
        left_out = ['an earlier prediction, under "spans"'] * len(layers.pop("spans"))
    filled = [key for key, spans in layers.items() if spans]
    key = options.layer or (options.spans_key if options.spans_key in filled else None)
    if key is None and any(layers[other] != layers[filled[0]] for other in filled):
        raise item.error(f"it has spans under {', '.join(filled)}. Pass --layer to choose one.")
    key = key or next(iter(filled or layers), None)
    chosen = layers.get(key or "", [])
    others = (span for spans in layers.values() if spans != chosen for span in spans)
    left_out += ["a span in another layer" for _ in others]
    relations = item.data.get("relations")
    left_out += ["a relation"] * (len(relations) if isinstance(relations, list) else 0)
    return key if key in layers else None, chosen, left_out


def _are_predictions(spans: Any) -> bool:
    return bool(spans) and all(isinstance(span, dict) and "parent" in span for span in spans)


def read_plain(item: Item, options: Options) -> Iterator[Record]:
    key, spans, left_out = choose_layer(item, options)
    # Our offsets and spaCy's count code points. Under other keys, they may count UTF-16 units.
    is_ours = key in ("spans", "ents") or isinstance(item.data.get("spans"), dict)
    annotator = item.data.get("annotator")
    coverage, rejected = _read_coverage(item)
    wrong = [replace(item.span(span), dropped=REJECTED) for span in rejected]
    record = item.text_record(
        options,
        *(key, "spans", "ents", "tokens", "sents", "relations", _COVERAGE),
        coverage=coverage,
        units=(Unit.CODEPOINTS,) if is_ours else (Unit.CODEPOINTS, Unit.UTF16),
        annotator=None if annotator is None else str(annotator),
    ).leaving_out(left_out)
    if strings := find_strings(item, spans, record.text):
        yield replace(record, annotations=[*strings, *wrong], units=())
    else:
        found = [each for span in spans for each in item.spans(span)]
        record = replace(record, annotations=None if key is None else [*found, *wrong])
        yield _with_links(record) if isinstance(record.fields.get("links"), dict) else record


def _with_links(record: Record) -> Record:
    """Read the ids in spaCy's TRAIN_DATA: "links": {"(0, 4)": {"Q1": 1.0, "Q2": 0.0}}."""
    ids = {}
    for place, odds in record.fields["links"].items():
        if isinstance(odds, dict):
            extent = tuple(map(int, re.findall(r"\d{1,9}", place)))
            ids[extent] = read_kb_id([kb_id for kb_id in odds if odds[kb_id] == 1])
    spans = [replace(s, kb_id=ids.get((s.start, s.end))) for s in record.spans]
    lost = ids.keys() - {(span.start, span.end) for span in spans if span.kb_id}
    record = replace(record, annotations=record.annotations and spans)
    return record.leaving_out(["a link with no span, or no certain id"] * len(lost))


def _read_coverage(item: Item) -> tuple[Coverage, list[Any]]:
    """Return the item's coverage, and its rejected spans, not yet parsed."""
    given = item.data.get(_COVERAGE) or {}
    rejected = item.list_in(given, "rejected")
    partial = given.get("partial", False)
    unknown = given.keys() - {"labels", "attributes", "partial", "rejected"}
    if unknown or not isinstance(partial, bool):
        raise item.error(
            f'"{_COVERAGE}" takes "labels", "attributes", "rejected", and "partial": true or false.'
        )
    labels, attributes = (
        None if given.get(key) is None else frozenset(map(str, item.list_in(given, key)))
        for key in ("labels", "attributes")
    )
    return Coverage(labels=labels, partial=partial, attributes=attributes), rejected


def _describe_coverage(coverage: Coverage) -> dict[str, Any]:
    parts = {
        "labels": None if coverage.labels is None else sorted(coverage.labels),
        "partial": coverage.partial,
        "rejected": [[span.start, span.end, span.label] for span in coverage.rejected],
        **({} if coverage.attributes is None else {"attributes": sorted(coverage.attributes)}),
    }
    return {} if coverage == Coverage() else {_COVERAGE: parts}


def plain_fields(record: Record) -> dict[str, Any]:
    """The record's fields, with earlier annotations renamed so they are not read back as gold."""
    fields = dict(record.fields)
    for key in [key for key in fields if _is_read_as_gold(key, fields[key])]:
        set_aside(fields, key)
    return fields


def _is_read_as_gold(key: str, value: Any) -> bool:
    if key in ("spans", "annotation_id", _COVERAGE):
        return True
    if key in ("annotations", "completions"):
        return isinstance(value, list)
    is_flat_result = holds_spans(value) and any("labels" in span for span in value[:1])
    return is_flat_result or bool(find_key([key], SPAN_KEYS) and _as_spans(key, value) is not None)


def other_fields(record: Record) -> dict[str, Any]:
    """As `plain_fields`, for a format that has its own place for the text."""
    fields = plain_fields(record)
    fields.pop(record.text_key, None)
    set_aside(fields, "text")
    return fields


def describe_spans(record: Record) -> list[dict[str, Any]] | None:
    if record.annotations is None:
        return None
    return [
        {
            "start": span.start,
            "end": span.end,
            "label": span.label,
            "text": span.text_in(record.text),
            "score": None if span.score is None else round(span.score, 4),
            "parent": parent,
            **({"attributes": dict(span.attributes)} if span.attributes else {}),
            **({"fragments": span.fragments} if span.gaps else {}),
            **_describe_link(span),
        }
        for span, parent in zip(record.annotations, find_parents(record.annotations), strict=True)
    ]


def _describe_link(span: Annotation) -> dict[str, Any]:
    score = None if span.kb_score is None else round(span.kb_score, 4)
    link = {"kb_id": span.kb_id, "kb_name": span.kb_name, "kb_score": score}
    return {key: value for key, value in link.items() if span.kb_id and value is not None}


def describe_record(record: Record) -> dict[str, Any]:
    own = {record.text_key: record.text, "spans": describe_spans(record)}
    return plain_fields(record) | own | _describe_coverage(record.coverage)


def write_jsonl(records: Iterable[Record], output: Output) -> None:
    write_json_lines(output.path, map(describe_record, records))
