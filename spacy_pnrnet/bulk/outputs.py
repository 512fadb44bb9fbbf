"""Tagged records as JSON Lines, a DocBin or Parquet."""

import json
from collections.abc import Iterable, MutableMapping
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.util import minibatch

from ..errors import import_extra
from ..mentions import find_parents
from .format import Format
from .inputs import Record, open_parquet

_ROWS_IN_GROUP = 4096


def describe_spans(doc: Doc, key: str) -> list[dict[str, Any]]:
    spans = doc.spans[key]
    scores = spans.attrs.get("scores", [None] * len(spans))
    return [
        {
            "start": span.start_char,
            "end": span.end_char,
            "label": span.label_,
            "text": span.text,
            "score": None if score is None else round(float(score), 4),
            "parent": parent,
        }
        for span, score, parent in zip(spans, scores, find_parents(spans), strict=True)
    ]


def set_aside(values: MutableMapping[str, Any], key: str) -> None:
    """Free `key` for predictions. What it held, which may be gold, moves to "input_" + key."""
    if key in values:
        set_aside(values, f"input_{key}")
        values[f"input_{key}"] = values.pop(key)


def encode(record: Record, doc: Doc, form: Format, *, spans_key: str, text_field: str) -> Any:
    """One record, in a form that needs neither the Doc nor its vocabulary."""
    fields = dict(record.fields)
    if form is Format.SPACY:
        if record.doc is None:
            del fields[text_field]
            doc.user_data = {**fields}
        return DocBin(store_user_data=True, docs=[doc]).to_bytes()
    set_aside(fields, "spans")
    fields["spans"] = describe_spans(doc, spans_key)
    if form is Format.PARQUET:
        return fields
    # A lone surrogate in another field goes out as the escape that it came in as.
    line = json.dumps(fields, ensure_ascii=False, default=_as_json) + "\n"
    return line.encode(errors="backslashreplace")


def _as_json(value: Any) -> Any:
    """Arrays become lists, and Parquet's dates and decimals text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write(path: Path, form: Format, chunks: Iterable[list[Any]], *, like: Path) -> None:
    """`chunks` hold what `encode` returned. Parquet takes its columns from the file `like`."""
    records = chain.from_iterable(chunks)
    if form is Format.JSONL:
        with path.open("wb") as file:
            file.writelines(records)
    elif form is Format.SPACY:
        docs = DocBin(store_user_data=True)
        for record in records:
            docs.merge(DocBin(store_user_data=True).from_bytes(record))
        docs.to_disk(path)
    else:
        _write_parquet(path, records, like)


def _write_parquet(path: Path, rows: Iterable[dict[str, Any]], like: Path) -> None:
    arrow, parquet = (import_extra(name, "ray") for name in ("pyarrow", "pyarrow.parquet"))
    with open_parquet(like) as source:
        columns = dict(zip(source.schema_arrow.names, source.schema_arrow.types, strict=True))
    set_aside(columns, "spans")
    number, text = arrow.int64(), arrow.string()
    span = {"start": number, "end": number, "label": text, "text": text}
    columns["spans"] = arrow.list_(
        arrow.struct(span | {"score": arrow.float64(), "parent": number})
    )
    schema = arrow.schema(columns)
    with parquet.ParquetWriter(path, schema) as writer:
        for group in minibatch(rows, _ROWS_IN_GROUP):
            writer.write_table(arrow.Table.from_pylist(group, schema))
