"""Label Studio's JSON, JSON-MIN and CSV exports, and its tasks. Predictions are not gold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any
from xml.sax.saxutils import quoteattr

from ..annotations.attributes import Value, read_value
from ..records.item import Item
from ..records.json_files import to_json
from ..records.options import Options, Unit
from ..records.output import Output
from ..records.record import Annotation, Record
from .jsonl import other_fields

_ADDRESS = re.compile(r"(\w+://|/data/)\S+")
# What JSON-MIN adds beside the task's own data.
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_CONFIG = """<View>
  <Labels name="label" toName="text">
{}  </Labels>
  <Text name="text" value="$text"/>
{}</View>
"""
_CHOICES = """  <Choices name={} toName="text" perRegion="true" showInline="true">
{}  </Choices>
"""


def is_label_studio(item: Item) -> bool:
    has_task = isinstance(item.data.get("data"), dict) and "spans" not in item.data
    return has_task or "annotation_id" in item.data or bool(_flat_results(item))


def read_task_text(item: Item, options: Options) -> Record:
    data, passes = _read_task(item)
    results = [result for each in passes for result in item.list_in(each, "result")]
    key = _find_text_key(item, data, results, options.text_field)
    own = {"id": item.data["id"]} if "id" in item.data else {}
    fields = own | {name: value for name, value in data.items() if name not in (key, "spans")}
    return item.record(text=data[key], fields=fields)


def read_label_studio(item: Item, options: Options) -> Iterator[Record]:
    task, (_, passes) = read_task_text(item, options), _read_task(item)
    if not passes:
        yield task
    for each in passes:
        if each.get("was_cancelled") or each.get("skipped"):
            yield item.record(skipped="cancelled")
            continue
        results = item.list_in(each, "result")
        choices = [result for result in results if _is_region_choice(result)]
        others = [result for result in results if not _is_region_choice(result)]
        found = [_read_result(item, result, options.layer) for result in others]
        regions = [_region(result) for result, spans in zip(others, found, strict=True) if spans]
        attributes: dict[str, dict[str, Value]] = {region: {} for region in regions}
        left_out = sum(not spans for spans in found)
        for choice in choices:
            left_out += _region(choice) not in attributes
            attributes.get(_region(choice), {}).update(_read_choice(item, choice))
        yield replace(
            task,
            annotations=[
                replace(span, attributes=attributes[region])
                for region, spans in zip(regions, filter(None, found), strict=True)
                for span in spans
            ],
            units=(Unit.CODEPOINTS, Unit.UTF16),
            loose_texts=True,
            annotator=_annotator(each.get("completed_by")),
        ).leaving_out(["a relation, a note or a choice for the whole text"] * left_out)


def _is_region_choice(result: Any) -> bool:
    value = result.get("value") if isinstance(result, dict) else None
    return (
        isinstance(value, dict) and {"choices", "start"} <= value.keys() and "labels" not in value
    )


def _region(result: dict[str, Any]) -> str:
    """A region's label and its choices are separate results with one id."""
    return str(result.get("id") or (result["value"]["start"], result["value"].get("end")))


def _read_choice(item: Item, result: dict[str, Any]) -> dict[str, Value]:
    """A flag is a control whose one choice has its own name."""
    name, chosen = str(result.get("from_name")), item.list_in(result["value"], "choices")
    value = chosen == [name] or read_value(chosen)
    return {name: value} if value else {}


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
    controls = ""
    for name, values in sorted(output.attributes.items()):
        choices = sorted(_control(name) if value is True else str(value) for value in values)
        lines = "".join(f"    <Choice value={quoteattr(choice)}/>\n" for choice in choices)
        controls += _CHOICES.format(quoteattr(_control(name)), lines)
    output.companions[config_path(output.path)] = _CONFIG.format(labels, controls)


def _control(attribute: str) -> str:
    """The config's other tags have these names."""
    return f"{attribute}_" if attribute in ("label", "text") else attribute


def _describe_span(number: int, span: Annotation, text: str) -> Iterator[dict[str, Any]]:
    region = {"id": f"m{number}", "to_name": "text"}
    place = {"start": span.start, "end": span.end, "text": span.text_in(text)}
    score = {} if span.score is None else {"score": round(span.score, 4)}
    value = place | {"labels": [span.label]}
    yield region | {"from_name": "label", "type": "labels", "value": value} | score
    for name, chosen in span.attributes.items():
        value = place | {"choices": [_control(name) if chosen is True else chosen]}
        yield region | {"from_name": _control(name), "type": "choices", "value": value}


def _describe(record: Record, output: Output) -> dict[str, Any]:
    task: dict[str, Any] = {"data": {"text": record.text, **other_fields(record)}}
    spans = enumerate(output.spans(record, scores=True, attributes=True))
    results = [each for pair in spans for each in _describe_span(*pair, record.text)]
    if record.is_predicted:
        score = mean([result["score"] for result in results if "score" in result] or [1.0])
        task["predictions"] = [{"model_version": "pnrnet", "score": score, "result": results}]
    elif record.annotations is not None:
        task["annotations"] = [{"result": results}]
    return task
