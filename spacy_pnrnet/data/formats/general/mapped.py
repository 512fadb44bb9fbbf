"""`--fields`: JSON of any layout, read as a text with a list of spans."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...records.item import Item
from ...records.key_paths import follow
from ...records.keys import SPAN_KEYS, find_key
from ...records.options import Options
from ...records.record import Record
from .jsonl import read_plain
from .strings import as_string_span


def read_mapped(item: Item, options: Options) -> Iterator[Record]:
    """One record for each annotator."""
    fields = options.mapping
    named = fields.get("spans") or options.layer
    usual = [key for key in item.data if find_key([key], SPAN_KEYS)]
    paths = [named] if named else [key for key in usual if isinstance(item.data[key], list)]
    if len(paths) > 1:
        raise item.misfit(f"it has lists under {', '.join(paths)}.")
    by_annotator: dict[str | None, list[Any]] = {}
    for star, spans in (each for path in paths for each in follow(item.data, path)):
        if star and fields.get("annotator") == "*":
            by_annotator.setdefault(star, [])  # Their vote counts, even if they marked nothing.
        for span in spans if isinstance(spans, list) else filter(None, [spans]):
            mapped = _map_span(item, span, fields, star)
            who = mapped.pop("annotator")
            if mapped.get("start", 0) is not None and not as_string_span(mapped):
                item.spans(mapped, written=span)  # Refuse it while its own keys are known.
            by_annotator.setdefault(None if who is None else str(who), []).append(mapped)
        if spans == [] and not by_annotator:
            by_annotator[None] = []
    used = {path.partition(".")[0] for path in paths}
    data = {key: value for key, value in item.data.items() if key not in used}
    if "text" in fields:
        data[fields["text"]] = _find(item.data, fields["text"])
    if fields.get("annotator") not in (None, "*"):
        data["annotator"] = _find(item.data, fields["annotator"])
    item = replace(item, data=data, written=item.data)
    if not by_annotator:
        yield item.text_record(options)
    for annotator, spans in by_annotator.items():
        placed = [span for span in spans if span.get("start", 0) is not None]
        plain = replace(item, data=data | {"entities": placed})
        for record in read_plain(plain, replace(options, layer="entities")):
            record = record.leaving_out(["a span with no location"] * (len(spans) - len(placed)))
            yield replace(record, annotator=annotator or record.annotator)


def _find(value: Any, path: str) -> Any:
    return next((found for _, found in follow(value, path)), None)


def _map_span(item: Item, span: Any, fields: dict[str, str], star: str | None) -> dict[str, Any]:
    if isinstance(span, list):
        span = dict(zip(("start", "end", "label", "item 4"), span, strict=False))
    if not isinstance(span, dict):
        raise item.misfit(f"expected an object for a span, and found {span!r:.60}.")
    mapped = {"annotator": star if fields.get("annotator") == "*" else span.get("annotator")}
    for name in fields.keys() & ("start", "end", "label", "annotator"):
        holders = [span, item.data] if name == "annotator" else span
        if fields[name] != "*":
            if not any(follow(holders, fields[name])):
                raise item.misfit(f'a span has no "{fields[name]}", which --fields names.')
            mapped[name] = _find(holders, fields[name])
    if "id" in fields:
        mapped[fields["id"]] = _find(span, fields["id"])
    used = {path.partition(".")[0] for name, path in fields.items() if name in mapped}
    return {key: value for key, value in span.items() if key not in used} | mapped
