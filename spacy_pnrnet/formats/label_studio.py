"""Label Studio's JSON, JSON-MIN and CSV exports, and its tasks. Predictions are not gold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any
from xml.sax.saxutils import quoteattr

from .item import Item
from .json_files import to_json
from .jsonl import other_fields
from .options import Options, Unit
from .output import Output
from .record import Annotation, Record

_ADDRESS = re.compile(r"(\w+://|/data/)\S+")
# What JSON-MIN adds beside the task's own data.
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_CONFIG = """<View>
  <Labels name="label" toName="text">
{}  </Labels>
  <Text name="text" value="$text"/>
</View>
"""


def is_label_studio(item: Item) -> bool:
    has_task = isinstance(item.data.get("data"), dict) and "spans" not in item.data
    return has_task or "annotation_id" in item.data or bool(_flat_results(item))


def read_label_studio(item: Item, options: Options) -> Iterator[Record]:
    data, passes = _read_task(item)
    results = [result for each in passes for result in item.list_in(each, "result")]
    key = _find_text_key(item, data, results, options.text_field)
    own = {"id": item.data["id"]} if "id" in item.data else {}
    fields = own | {name: value for name, value in data.items() if name not in (key, "spans")}
    task = item.record(text=data[key], fields=fields)
    if not passes or options.texts_only:
        yield task
    for each in () if options.texts_only else passes:
        if each.get("was_cancelled") or each.get("skipped"):
            yield item.record(skipped="cancelled")
            continue
        results = item.list_in(each, "result")
        found = [_read_result(item, result, options.layer) for result in results]
        yield replace(
            task,
            annotations=[span for spans in found for span in spans],
            units=(Unit.CODEPOINTS, Unit.UTF16),
            loose_texts=True,
            annotator=_annotator(each.get("completed_by")),
        ).leaving_out("a relation or an attribute" for spans in found if not spans)


def _read_task(item: Item) -> tuple[dict[str, Any], list[Any]]:
    """Its data and its annotations, as the full format has them."""
    if isinstance(data := item.data.get("data"), dict):
        key = "annotations" if "annotations" in item.data else "completions"
        return data, item.list_in(item.data, key)
    results = _flat_results(item)
    used = {*_BOOKKEEPING, *(result["from_name"] for result in results)}
    data = {key: value for key, value in item.data.items() if key not in used}
    if not results and all(item.data.get(key) in (None, "") for key in _BOOKKEEPING[:2]):
        return data, []
    return data, [{"result": results, "completed_by": item.data.get("annotator")}]


def _flat_results(item: Item) -> list[dict[str, Any]]:
    """JSON-MIN's spans, which lie under their control's name, in the full format's shape."""
    return [
        {"from_name": control, "value": value}
        for control, values in item.data.items()
        if isinstance(values, list) and not str(control).startswith("input_")
        for value in values
        if isinstance(value, dict) and "start" in value and any(map(_is_labels_key, value))
    ]


def _is_labels_key(key: str) -> bool:
    return key.endswith("labels")


def _find_text_key(item: Item, data: dict[str, Any], results: list[Any], field: str | None) -> str:
    """The labelling config names the key, and is not exported."""
    strings = [key for key, value in data.items() if isinstance(value, str)]
    targets = [result.get("to_name") for result in results if isinstance(result, dict)]
    keys = [field] if field else [*targets, "text", *(strings if len(strings) == 1 else ())]
    key = next((key for key in keys if key in strings), None)
    if key is None:
        raise item.error(f"pass --text-field to say which holds the text: {', '.join(strings)}.")
    if _ADDRESS.fullmatch(data[key]):
        raise item.error(f'"{key}" holds the address of the text. Put the text itself there.')
    return key


def _read_result(item: Item, result: Any, layer: str | None) -> list[Annotation]:
    value = result.get("value") if isinstance(result, dict) else None
    if not isinstance(value, dict) or not any(map(_is_labels_key, value)) or "start" not in value:
        return []  # a choice, a relation or the like
    if "labels" not in value or "startOffset" in value:
        raise item.error("its spans point into HTML or paragraphs. Only <Text> can be read.")
    labels = item.list_in(value, "labels")
    spans = [item.span({**value, "label": label}) for label in labels or [""]]
    if layer not in (None, result.get("from_name")):
        return [replace(span, dropped="in another layer") for span in spans]
    return spans if labels else [replace(spans[0], dropped="never given a label")]


def _annotator(user: Any) -> str:
    return str(user.get("email") or user.get("id") if isinstance(user, dict) else user)


def config_path(tasks: Path) -> Path:
    return tasks.with_suffix(".xml")


def write_label_studio(records: Iterable[Record], output: Output) -> None:
    """A list of tasks, and beside it the labelling config that their results name."""
    with output.path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write("[")
        for number, record in enumerate(records):
            file.write(("," if number else "") + "\n" + to_json(_describe(record, output)))
        file.write("\n]\n")
    labels = "".join(f"    <Label value={quoteattr(label)}/>\n" for label in sorted(output.labels))
    output.companions[config_path(output.path)] = _CONFIG.format(labels)


def _describe(record: Record, output: Output) -> dict[str, Any]:
    task: dict[str, Any] = {"data": {"text": record.text, **other_fields(record)}}
    results: list[dict[str, Any]] = [
        {
            "id": f"m{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {
                "start": span.start,
                "end": span.end,
                "text": span.text_in(record.text),
                "labels": [span.label],
            },
            **({} if span.score is None else {"score": round(span.score, 4)}),
        }
        for number, span in enumerate(output.simple_spans(record, scores=True))
    ]
    if record.is_predicted:
        score = mean([result["score"] for result in results if "score" in result] or [1.0])
        task["predictions"] = [{"model_version": "pnrnet", "score": score, "result": results}]
    elif record.annotations is not None:
        task["annotations"] = [{"result": results}]
    return task
