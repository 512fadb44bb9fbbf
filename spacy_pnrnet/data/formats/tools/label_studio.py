"""Label Studio's JSON, JSON-MIN and CSV exports. Predictions are not gold."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from ...annotations.attributes import Value, read_attributes, read_value
from ...records.item import Item
from ...records.options import Options, Unit
from ...records.record import Annotation, Record, read_kb_id
from .joined_parts import Relation, join_parts

Result = dict[str, Any]

ID_CONTROL = "kb_id"
# An attribute written as an extra label, so that it is visible: «Past» or «Assertion=Negated».
ATTRIBUTE_LABEL = re.compile("«([^=]+)(?:=(.*))?»", re.DOTALL)
_ADDRESS = re.compile(r"(\w+://|/data/)\S+")
# What JSON-MIN adds beside the task's own data.
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_APART = "a choice or note that the export parts from its span (the full JSON keeps it)"


def is_label_studio(item: Item) -> bool:
    has_task = isinstance(item.data.get("data"), dict) and "spans" not in item.data
    return has_task or "annotation_id" in item.data or bool(_flat_results(item))


def read_task_text(item: Item, options: Options) -> Record:
    data, passes = _read_task(item)
    key = _find_text_key(item, data, _all_results(item, passes), options.text_field)
    return _text_record(item, data, key)


def read_label_studio(item: Item, options: Options) -> Iterator[Record]:
    """A record for each annotation, and for each of the task's texts that anyone marked."""
    data, passes = _read_task(item)
    results = _all_results(item, passes)
    key = _find_text_key(item, data, results, options.text_field)
    if not passes:
        yield _text_record(item, data, key)
        return
    marked = [result for result in results if _is_on_span(result)]
    _require_known_texts(item, data, marked, options)
    keys = [key] if options.text_field else [_text_key_of(r, data, key) for r in marked] or [key]
    for each in passes:
        if each.get("was_cancelled") or each.get("skipped"):
            yield item.record(skipped="cancelled")
            continue
        own_results = _all_results(item, [each])
        by_text = _group_by_text(own_results, data, key, options)
        left_out = [_APART] * _count_flat_choices(item)
        for other in by_text.keys() - keys:
            left_out += {_region(r): "a span in another text" for r in by_text[other]}.values()
        for own in dict.fromkeys(keys):
            spans, unread = _read_results(item, by_text[own], options)
            yield replace(
                _text_record(item, data, own),
                annotations=spans,
                units=(Unit.CODEPOINTS, Unit.UTF16),
                loose_texts=True,
                annotator=_annotator(each.get("completed_by")),
                # An annotation created in bulk from a prediction has a null lead time.
                is_reviewed=each.get("lead_time", 0) is not None,
            ).leaving_out([*left_out, *unread])
            left_out = []


def _read_task(item: Item) -> tuple[dict[str, Any], list[Any]]:
    """The task's data and annotations, in the shape of the full JSON export."""
    if isinstance(data := item.data.get("data"), dict):
        key = "annotations" if "annotations" in item.data else "completions"
        return data, item.list_in(item.data, key)
    results = _flat_results(item)
    used = {*_BOOKKEEPING, *(result["from_name"] for result in results)}
    data = {key: value for key, value in item.data.items() if key not in used}
    if not results and all(item.data.get(key) in (None, "") for key in _BOOKKEEPING[:2]):
        return data, []
    return data, [{"result": results, "completed_by": item.data.get("annotator")}]


def _all_results(item: Item, passes: list[Any]) -> list[Result]:
    results = (result for each in passes for result in item.list_in(each, "result"))
    return [result if isinstance(result, dict) else {} for result in results]


def _flat_results(item: Item) -> list[Result]:
    """Convert JSON-MIN's spans, listed under their control's name, to full JSON results."""
    return [
        {"from_name": control, "value": value}
        for control, values in item.data.items()
        if isinstance(values, list) and not str(control).startswith("input_")
        for value in values
        if isinstance(value, dict) and "start" in value
        if "taxonomy" in value or any(map(_is_labels_key, value))
    ]


def _count_flat_choices(item: Item) -> int:
    """Count choices and notes: in JSON-MIN, keys between spans and annotator; in CSV, lists."""
    if not (controls := {result["from_name"] for result in _flat_results(item)}):
        return 0
    keys = list(item.data)
    first = min(map(keys.index, controls))
    if "annotator" in keys[first:]:
        keys = keys[first : keys.index("annotator")]
    else:
        keys = [key for key in keys if isinstance(item.data[key], list)]
    values = (item.data[key] for key in keys if key not in controls and key != "id")
    return sum(len(value) if isinstance(value, list) else bool(value) for value in values)


def _is_labels_key(key: str) -> bool:
    return key.endswith("labels")


def _is_on_span(result: Result) -> bool:
    return isinstance(result.get("value"), dict) and "start" in result["value"]


def _region(result: Result) -> str:
    """The id of the result's region (span), which its label and choice results share."""
    return str(result.get("id") or (result["value"]["start"], result["value"].get("end")))


def _text_record(item: Item, data: dict[str, Any], key: str) -> Record:
    if _ADDRESS.fullmatch(data[key]):
        raise item.error(f'"{key}" holds the address of the text. Put the text itself there.')
    own = {"id": item.data["id"]} if "id" in item.data else {}
    fields = own | {name: value for name, value in data.items() if name not in (key, "spans")}
    return item.record(text=data[key], fields=fields)


def _strings(data: dict[str, Any]) -> list[str]:
    return [key for key, value in data.items() if isinstance(value, str)]


def _find_text_key(
    item: Item, data: dict[str, Any], results: list[Result], field: str | None
) -> str:
    """Guess the text's key, since the labelling config that names it is not exported."""
    strings = _strings(data)
    targets = [r.get("to_name") for r in sorted(results, key=_is_on_span, reverse=True)]
    keys = [field] if field else [*targets, "text", *(strings if len(strings) == 1 else ())]
    key = next((key for key in keys if key in strings), None)
    if key is None:
        raise item.error(f"pass --text-field to say which holds the text: {', '.join(strings)}.")
    return key


def _text_key_of(result: Result, data: dict[str, Any], usual: str) -> str:
    target = str(result.get("to_name"))
    return target if isinstance(data.get(target), str) else usual


def _require_known_texts(
    item: Item, data: dict[str, Any], marked: list[Result], options: Options
) -> None:
    """Raise if spans may be in several texts whose <Text> tags are not named after data keys."""
    strings = _strings(data)
    # JSON-MIN names only the control. If a span stores its text, a wrong guess is caught later.
    targets = {
        str(result.get("to_name") or result.get("from_name"))
        for result in marked
        if "labels" in result["value"] and ("to_name" in result or "text" not in result["value"])
    }
    is_settled = options.layer and options.text_field
    if len(targets) > 1 and len(strings) > 1 and targets - {*strings} and not is_settled:
        controls = ", ".join(sorted({str(result.get("from_name")) for result in marked}))
        raise item.error(
            f"its spans may lie in different texts. Pass --text-field with one of "
            f"{', '.join(strings)}, and --layer with those of {controls} that mark it."
        )


def _group_by_text(
    results: list[Result], data: dict[str, Any], key: str, options: Options
) -> defaultdict[str, list[Result]]:
    """Group results by text key. A relation follows its source, and other non-spans go to `key`."""
    keys: dict[Any, str] = {}
    for result in filter(_is_on_span, results):
        own, stored = _text_key_of(result, data, key), result["value"].get("text")
        # A <Text> tag may be named after one data key but display another.
        is_misnamed = options.text_field and isinstance(stored, str) and stored not in data[own]
        is_misnamed = is_misnamed and str(stored) in data[key]
        keys.setdefault((_region(result), str(result.get("to_name"))), key if is_misnamed else own)
    regions = {region: own for (region, _), own in keys.items()}
    by_text = defaultdict(list)
    for result in results:
        if _is_on_span(result):
            by_text[keys[_region(result), str(result.get("to_name"))]].append(result)
        else:
            own = regions.get(str(result.get("from_id")), key)
            by_text[key if options.text_field else own].append(result)
    return by_text


def _read_results(
    item: Item, results: list[Result], options: Options
) -> tuple[list[Annotation], list[str]]:
    """The mentions, and what is left out."""
    by_region = defaultdict(list)
    relations, left_out = [], []
    for result in results:
        if _is_on_span(result):
            by_region[_region(result)].append(result)
        elif "from_id" in result:
            label = str(read_value(item.list_in(result, "labels")))
            relations.append(Relation(str(result["from_id"]), str(result.get("to_id")), label))
        else:
            left_out.append("a note or a choice for the whole text")
    regions: dict[Hashable, list[Annotation]] = {
        region: _read_region(item, own, options, left_out) for region, own in by_region.items()
    }
    spans, unjoined = join_parts(regions, relations, item.error)
    return spans, [*left_out, *unjoined]


def _read_region(
    item: Item, results: list[Result], options: Options, left_out: list[str]
) -> list[Annotation]:
    """A span for each label. With no <Labels>, a <Taxonomy> gives them."""
    layers = options.layer.split(",") if options.layer else []
    labelling = [result for result in results if any(map(_is_labels_key, result["value"]))]
    if not labelling:
        labelling = [result for result in results if "taxonomy" in result["value"]]
        labelling = [r for r in labelling if r.get("from_name") in layers] or labelling
        if len(controls := {str(result.get("from_name")) for result in labelling}) > 1:
            raise item.error(f"pass --layer to choose the label: {', '.join(sorted(controls))}.")
    if not labelling:
        left_out += ["a note or a choice on a span with no label"] * len(results)
        return []
    details = _read_details(item, [r for r in results if r not in labelling], options, left_out)
    notes = {str(note) for result in results for note in _meta_notes(result)}
    if options.id_field == "meta" and notes:
        details["meta"] = sorted(notes)
    else:
        left_out += ["a note"] * len(notes)
    kb_id = read_kb_id(details.pop(options.id_field or ID_CONTROL, None))

    spans = []
    for result in labelling:
        value = result["value"]
        if "startOffset" in value or not value.keys() & {"labels", "taxonomy"}:
            raise item.error("its spans point into HTML or paragraphs. Only <Text> can be read.")
        labels, attributes = [], defaultdict(list, {k: list(v) for k, v in details.items()})
        for label in item.list_in(value, "labels") or _taxonomy(item, value):
            if attribute := ATTRIBUTE_LABEL.fullmatch(str(label)):
                attributes[attribute[1]].append(attribute[2] or True)
            else:
                labels.append(label)
        dropped = None if labels else "never given a label"
        if layers and result.get("from_name") not in layers:
            dropped = "in another layer"
        place = {key: value.get(key) for key in ("start", "end", "text")}
        score = result.get("score")
        score = float(score) if isinstance(score, int | float) else None
        for label in labels or [""]:
            span = replace(item.span(place | {"label": label}), score=score, dropped=dropped)
            spans.append(replace(span, attributes=read_attributes(attributes), kb_id=kb_id))
    return sorted(spans, key=lambda span: bool(span.dropped))


def _read_details(
    item: Item, results: list[Result], options: Options, left_out: list[str]
) -> dict[str, list[Value]]:
    """The values of a region's other controls (choices, ratings and so on), by control name."""
    details: dict[str, list[Value]] = {}
    for result in results:
        name, value = str(result.get("from_name")), result["value"]
        if "choices" in value:
            chosen = item.list_in(value, "choices")
            # A control whose only choice repeats the control's name is a boolean flag.
            details[name] = [True] if chosen == [name] else chosen
        elif "taxonomy" in value:
            details[name] = [*_taxonomy(item, value)]
        elif scale := value.keys() & {"rating", "number", "datetime"}:
            details[name] = [str(value[min(scale)])]
        elif name == (options.id_field or ID_CONTROL) and isinstance(value.get("text"), list):
            details[name] = value["text"]
        else:
            left_out.append("a note")
    return details


def _taxonomy(item: Item, value: dict[str, Any]) -> list[str]:
    """Keep each choice's full path, since two leaves may share a name."""
    paths = item.list_in(value, "taxonomy")
    return ["/".join(map(str, path)) if isinstance(path, list) else str(path) for path in paths]


def _meta_notes(result: Result) -> list[Any]:
    notes = result["meta"].get("text") if isinstance(result.get("meta"), dict) else None
    return notes if isinstance(notes, list) else [notes] if notes else []


def _annotator(user: Any) -> str:
    return str(user.get("email") or user.get("id") if isinstance(user, dict) else user)
