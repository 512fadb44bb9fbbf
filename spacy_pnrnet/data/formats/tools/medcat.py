"""MedCATtrainer's export: projects of documents, whose spans have a concept and no label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...records.item import Item
from ...records.keys import LABEL_KEYS, find_key
from ...records.options import Options
from ...records.record import Record
from ..general.jsonl import read_plain

_LABEL = "CONCEPT"


def is_medcat(item: Item) -> bool:
    spans = item.data.get("annotations")
    first = spans[0] if isinstance(spans, list) and spans else None
    return isinstance(first, dict) and {"cui", "validated"} <= first.keys()


def read_medcat(item: Item, options: Options) -> Iterator[Record]:
    """One record per user. Flags such as "deleted" are handled as for any other JSON span."""
    by_user: dict[str | None, list[Any]] = {}
    for span in item.list_in(item.data, "annotations"):
        if not isinstance(span, dict):
            raise item.error(f"expected an object for a span, and found {span!r:.60}.")
        by_user.setdefault(span.get("user") and str(span["user"]), []).append(_as_plain(item, span))
    for user, spans in by_user.items():
        for record in read_plain(replace(item, data=item.data | {"annotations": spans}), options):
            yield replace(record, annotator=user)
    if not by_user:
        yield from read_plain(item, options)


def _as_plain(item: Item, span: dict[str, Any]) -> dict[str, Any]:
    """Convert to a plain JSON span. "meta_anns" is a list or a dict, depending on the version."""
    tasks = span.get("meta_anns")
    tasks = list(tasks.values()) if isinstance(tasks, dict) else item.list_in(span, "meta_anns")
    plain = {key: value for key, value in span.items() if key != "meta_anns"}
    if "value" in plain:
        plain["text"] = plain.pop("value")
    return plain | {"attributes": tasks} | ({} if find_key(span, LABEL_KEYS) else {"label": _LABEL})
