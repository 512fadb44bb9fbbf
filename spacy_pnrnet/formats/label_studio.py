"""Label Studio's JSON and JSON-MIN exports. Predictions and drafts are not gold."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .json_item import Item
from .options import Options, Unit
from .record import Annotation, Record

_ADDRESS = re.compile(r"(\w+://|/data/)\S+")
# What JSON-MIN adds beside the task's own data.
_BOOKKEEPING = ("annotator", "created_at", "updated_at")


def is_label_studio(item: Item) -> bool:
    has_task = isinstance(item.data.get("data"), dict)
    return (has_task and bool({"annotations", "completions"} & item.data.keys())) or bool(
        "annotation_id" in item.data or _flat_results(item)
    )


def read_label_studio(items: Sequence[Item], options: Options) -> Iterator[Record]:
    for item in items:
        data = item.data.get("data")
        if isinstance(data, dict):
            key = "annotations" if "annotations" in item.data else "completions"
            passes = item.list_in(item.data, key)
        else:
            data = {key: value for key, value in item.data.items() if key not in _BOOKKEEPING}
            passes = [{"result": _flat_results(item), "completed_by": item.data.get("annotator")}]
        results = [result for each in passes for result in item.list_in(each, "result")]
        text = _find_text(item, data, results, options.text_field)
        if not passes:
            yield item.record(text=text)
        for each in passes:
            if each.get("was_cancelled") or each.get("skipped"):
                yield item.record(skipped="cancelled")
                continue
            found = (_read_result(item, r, options.layer) for r in item.list_in(each, "result"))
            yield item.record(
                text=text,
                annotations=[span for spans in found for span in spans],
                units=(Unit.CODEPOINTS, Unit.UTF16),
                loose_texts=True,
                annotator=_annotator(each.get("completed_by")),
            )


def _flat_results(item: Item) -> list[dict[str, Any]]:
    """JSON-MIN's spans, which lie under their control's name, in the full format's shape."""
    return [
        {"from_name": control, "value": value}
        for control, values in item.data.items()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict) and "start" in value and any(map(_is_labels_key, value))
    ]


def _is_labels_key(key: str) -> bool:
    return key.endswith("labels")


def _find_text(item: Item, data: dict[str, Any], results: list[Any], field: str | None) -> str:
    """The labelling config names the key, and is not exported."""
    strings = [key for key, value in data.items() if isinstance(value, str)]
    targets = [result.get("to_name") for result in results if isinstance(result, dict)]
    keys = [field] if field else [*targets, "text", *(strings if len(strings) == 1 else ())]
    key = next((key for key in keys if key in strings), None)
    if key is None:
        raise item.error(f"pass --text-field to say which holds the text: {', '.join(strings)}.")
    if _ADDRESS.fullmatch(data[key]):
        raise item.error(f'"{key}" holds the address of the text. Put the text itself there.')
    return data[key]


def _read_result(item: Item, result: Any, layer: str | None) -> list[Annotation]:
    value = result.get("value") if isinstance(result, dict) else None
    if not isinstance(value, dict) or not any(map(_is_labels_key, value)) or "start" not in value:
        return []  # a choice, a relation or the like
    if "labels" not in value or "startOffset" in value:
        raise item.error("its spans point into HTML or paragraphs. Only <Text> can be read.")
    labels = item.list_in(value, "labels")
    spans = [item.span({**value, "label": label}) for label in labels or [""]]
    if layer not in (None, result.get("from_name")):
        return [span._replace(dropped="in another layer") for span in spans]
    return spans if labels else [spans[0]._replace(dropped="never given a label")]


def _annotator(user: Any) -> str:
    return str(user.get("email") or user.get("id") if isinstance(user, dict) else user)
