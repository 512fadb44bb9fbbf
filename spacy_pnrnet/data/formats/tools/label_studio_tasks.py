"""Write Label Studio tasks, and the labelling config that goes with them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any
from xml.sax.saxutils import quoteattr

from ...annotations.attributes import Value
from ...annotations.mentions import describe_value
from ...records.json_files import to_json
from ...records.output import Output
from ...records.record import Annotation, Record
from ..general.jsonl import other_fields
from .joined_parts import PART, SAME_MENTION, split_parts
from .label_studio import ID_CONTROL, Result

# Not allowed in labels: characters invalid in XML, « (marks attributes), and "$name" (a variable).
_RESERVED = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]|^«|\$(?=[\w\[\].{}])")
_CONFIG = """<View>
  <Labels name="label" toName="text" choice="{choice}">
{labels}  </Labels>
  <Text name="text" value="$text" showLabels="true"/>
  <Relations>
    <Relation value="{relation}"/>
  </Relations>
{ids}</View>
"""
_IDS = (
    f'  <TextArea name="{ID_CONTROL}" toName="text" perRegion="true" displayMode="region-list"\n'
    '    editable="true" maxSubmissions="1" rows="1" placeholder="Identifier"/>\n'
)


def config_path(tasks: Path) -> Path:
    return tasks.with_suffix(".xml")


def write_label_studio(records: Iterable[Record], output: Output) -> None:
    has_ids = False
    with output.path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write("[")
        for number, record in enumerate(records):
            file.write(("," if number else "") + "\n" + to_json(_describe(record, output)))
            has_ids = has_ids or any(span.kb_id for span in record.spans)
        file.write("\n]\n")
    output.companions[config_path(output.path)] = _configure(output, has_ids)


def _configure(output: Output, has_ids: bool) -> str:
    """Build the config. Attributes become labels, since choices are only visible after a click."""
    known = output.attributes.items()
    attributes = {_attribute_label(name, value) for name, values in known for value in values}
    labels, others = sorted({*map(_spell, output.labels)}), [PART, *sorted(attributes)]
    lines = [f"<Label value={quoteattr(label)}/>" for label in labels]
    lines += [f'<Label value={quoteattr(label)} background="gray"/>' for label in others]
    return _CONFIG.format(
        choice="multiple" if attributes else "single",
        labels="".join(f"    {line}\n" for line in lines),
        relation=SAME_MENTION,
        ids=_IDS if has_ids else "",
    )


def _spell(name: str) -> str:
    return _RESERVED.sub("_", name)


def _attribute_label(name: str, value: Value) -> str:
    return f"«{_spell(describe_value(name.replace('=', '_'), value))}»"


def _describe(record: Record, output: Output) -> dict[str, Any]:
    task: dict[str, Any] = {"data": {"text": record.text, **other_fields(record)}}
    spans = output.spans(record, scores=True, attributes=True, gaps=True)
    results: list[dict[str, Any]] = []
    for number, span in enumerate(spans):
        output.lost["labels as they are spelled"] += _spell(span.label) != span.label
        output.lost["attributes as they are spelled"] += sum(
            _attribute_label(*pair) != f"«{describe_value(*pair)}»"
            for pair in span.attributes.items()
        )
        results += _describe_mention(f"m{number}", span, record.text)
    if record.is_predicted:
        score = round(mean([span.score for span in spans if span.score is not None] or [1.0]), 4)
        version = record.model_version or "pnrnet"
        task["predictions"] = [{"model_version": version, "score": score, "result": results}]
    elif record.annotations is not None:
        task["annotations"] = [{"result": results}]
    return task


def _describe_mention(name: str, span: Annotation, text: str) -> Iterator[Result]:
    before = None
    for number, part in enumerate(split_parts(span)):
        region = {"id": f"{name}p{number}" if number else name, "to_name": "text"}
        place = {"start": part.start, "end": part.end, "text": part.text_in(text)}
        score = {} if part.score is None else {"score": round(part.score, 4)}
        attributes = [_attribute_label(*pair) for pair in sorted(part.attributes.items())]
        value = place | {"labels": [_spell(part.label), *attributes]}
        yield region | {"from_name": "label", "type": "labels", "value": value} | score
        if part.kb_id:
            value = place | {"text": [part.kb_id]}
            yield region | {"from_name": ID_CONTROL, "type": "textarea", "value": value}
        if before:
            ends = {"from_id": before, "to_id": region["id"], "direction": "right"}
            yield {"type": "relation", **ends, "labels": [SAME_MENTION]}
        before = region["id"]
