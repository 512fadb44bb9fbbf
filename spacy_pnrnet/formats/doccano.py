"""doccano's JSONL, in each shape that its releases have written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..records.item import Item
from ..records.json_files import write_json_lines
from ..records.offsets import to_utf16
from ..records.options import Options, Unit
from ..records.output import Output, set_aside
from ..records.record import Annotation, Record
from .jsonl import choose_layer, holds_spans, list_layers, other_fields


def is_doccano(item: Item) -> bool:
    """Other programs write "entities" too, and count their offsets otherwise."""
    for key in ("label", "labels", "entities", "annotations"):
        if holds_spans(spans := item.data.get(key, False)):
            if any(isinstance(span, dict) for span in spans):
                return isinstance(spans[0], dict) and "start_offset" in spans[0]
            return key.startswith("label") or bool({"cats", "Comments"} & item.data.keys())
    return False


def read_doccano(item: Item, options: Options) -> Iterator[Record]:
    """Each user has a file, named after them, unless spans say whose they are."""
    if not list_layers(item):
        raise item.error('expected a list of spans under "label" or "entities".')
    key, spans, left_out = choose_layer(item, options)
    by_user: defaultdict[str | None, list[Annotation]] = defaultdict(list)
    for span in spans:
        user = span.get("user") if isinstance(span, dict) else None
        by_user[None if user is None else str(user)].append(item.span(span))
    for user, annotations in (by_user or {None: []}).items():
        yield item.text_record(
            options,
            *(key, "spans", "relations", "Comments"),
            annotations=annotations,
            units=(Unit.CODEPOINTS,) if key == "spans" else (Unit.UTF16,),
            annotator=user or item.path.stem,
            annotator_is_file=user is None,
            empty_is_untouched=True,
        ).leaving_out(left_out)
        left_out = []


def write_doccano(records: Iterable[Record], output: Output) -> None:
    """doccano keeps the other keys as metadata, and exports them again."""

    def describe(record: Record) -> dict[str, Any]:
        fields, offset = other_fields(record), to_utf16(record.text)
        set_aside(fields, "label")
        spans = [[offset(s.start), offset(s.end), s.label] for s in output.spans(record)]
        return {**fields, "text": record.text, "label": spans}

    write_json_lines(output.path, map(describe, records))
