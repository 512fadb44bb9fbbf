"""A line a text: {"text": "...", "spans": [{"start": 0, "end": 5, "label": "PER"}]}."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..record import Annotation, Record, RecordError
from .text import read_lines


def read_jsonl(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        name = f"line {number}"
        try:
            fields = json.loads(line)
        except json.JSONDecodeError as error:
            raise RecordError(
                path, name, f"not JSON ({error.msg}, column {error.colno})."
            ) from None
        if not isinstance(fields, dict) or not isinstance(fields.get("text"), str):
            raise RecordError(path, name, 'expected an object with a string under "text".')
        spans = fields.get("spans")
        if not isinstance(spans, list | None):
            raise RecordError(path, name, '"spans" must be a list.')
        annotations = None if spans is None else [_annotation(path, name, span) for span in spans]
        yield Record(path=path, name=name, text=fields["text"], annotations=annotations)


def _annotation(path: Path, name: str, span: Any) -> Annotation:
    match span:
        case {"start": int(start), "end": int(end), "label": str(label)}:
            return Annotation(start, end, label)
    raise RecordError(
        path, name, f'a span needs whole numbers "start" and "end" and a string "label": {span!r}.'
    )
