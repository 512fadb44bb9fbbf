"""MedCATtrainer's export: projects of documents, whose spans have a concept and no label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...annotations.coverage import Coverage
from ...records.item import Item
from ...records.keys import LABEL_KEYS, find_key
from ...records.options import Options
from ...records.record import Record
from ..general.jsonl import read_plain

_LABEL = "CONCEPT"


def is_medcat(item: Item) -> bool:
    spans = item.data.get("annotations")
    first = spans[0] if isinstance(spans, list) and spans else None
    keys = first if isinstance(first, dict) else {}
    return "cui" in keys and ("validated" in keys or not find_key(keys, LABEL_KEYS))


def read_medcat(item: Item, options: Options) -> Iterator[Record]:
    """Flags such as "deleted" are handled as for any other JSON span."""
    spans = [_as_plain(item, span) for span in item.list_in(item.data, "annotations")]
    guessed = [name for span in spans for name in span.pop("guessed")]
    (record,) = read_plain(replace(item, data=item.data | {"annotations": spans}), options)
    if guessed:
        # Without this, a mention that lacks the attribute would teach that it has none.
        known = frozenset(name for span in record.spans for name in span.attributes)
        record = replace(record, coverage=Coverage(attributes=known.difference(guessed)))
    yield record.leaving_out(["an attribute that nobody validated"] * len(guessed))


def _as_plain(item: Item, span: Any) -> dict[str, Any]:
    """Convert to a plain JSON span. "meta_anns" is a list or a dict, depending on the version."""
    tasks = span.get("meta_anns") if isinstance(span, dict) else None
    tasks = list(tasks.values()) if isinstance(tasks, dict) else item.list_in(span, "meta_anns")
    guesses = [task for task in tasks if isinstance(task, dict) and task.get("validated") is False]
    plain = {"text" if key == "value" else key: v for key, v in span.items() if key != "meta_anns"}
    plain["attributes"] = [task for task in tasks if task not in guesses]
    is_gold = span.get("validated", True) and not span.get("deleted")
    plain["guessed"] = [str(task.get("name")) for task in guesses if is_gold]
    return plain if find_key(span, LABEL_KEYS) else plain | {"label": _LABEL}
