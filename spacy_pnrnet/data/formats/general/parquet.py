"""Parquet: a row is a record."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from spacy.util import minibatch

from ....errors import InputError, import_extra
from ...records.item import Item
from ...records.options import Options
from ...records.output import Output, set_aside
from ...records.record import Record
from ...records.sources import Source, list_sources
from .jsonl import describe_spans

_ROWS_IN_GROUP = 4096


@contextmanager
def open_parquet(source: Source) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", "ray")
    with source.open() as binary:
        try:
            table = parquet.ParquetFile(binary)
        except ValueError as error:
            raise source.error(f"cannot be read as Parquet. {error}") from None
        yield table


def read_parquet_items(source: Source) -> Iterator[Item]:
    first = source.part.first
    with open_parquet(source) as table:
        stop = source.part.stop or table.metadata.num_rows
        row = 0
        for group in range(table.num_row_groups):
            if (end := row + table.metadata.row_group(group).num_rows) <= first:
                row = end
                continue
            for batch in table.iter_batches(256, row_groups=[group]):
                if row >= stop:
                    return
                skip = max(0, first - row)
                rows = batch[skip : stop - row].to_pylist()
                for number, data in enumerate(rows, start=row + skip + 1):
                    yield Item(source.path, f"row {number}", data)
                row += len(batch)


def read_parquet_gold(source: Source, options: Options) -> Iterator[Item]:
    with open_parquet(source) as table:
        metadata = None if options.tag_names else table.schema_arrow.metadata
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
    except (KeyError, TypeError, ValueError):
        features = None
    return (replace(i, data=name_classes(i.data, features)) for i in read_parquet_items(source))


def name_classes(value: Any, feature: Any) -> Any:
    """Replace the numbers of classes by their names, from Hugging Face's account of the columns."""
    feature = feature[0] if isinstance(feature, list) and feature else feature
    if not isinstance(feature, dict):
        return value
    inner = feature.get("feature", feature) if "_type" in feature else feature
    if isinstance(value, list):
        return [name_classes(each, inner) for each in value]
    if isinstance(value, dict):
        return {key: name_classes(each, inner.get(key)) for key, each in value.items()}
    names = feature.get("names") or ()
    return names[value] if type(value) is int and 0 <= value < len(names) else value


def read_column_types(output: Output) -> dict[str, Any]:
    """Those of the Parquet file that the records came from."""
    if output.like is None:
        raise InputError("Parquet is written only from Parquet, which has typed columns.")
    with open_parquet(list_sources([output.like], "utf-8")[0]) as source:
        return dict(zip(source.schema_arrow.names, source.schema_arrow.types, strict=True))


def write_rows(rows: Iterable[dict[str, Any]], columns: dict[str, Any], output: Output) -> None:
    arrow, parquet = (import_extra(name, "ray") for name in ("pyarrow", "pyarrow.parquet"))
    with parquet.ParquetWriter(output.path, schema := arrow.schema(columns)) as writer:
        for group in minibatch(rows, _ROWS_IN_GROUP):
            writer.write_table(arrow.Table.from_pylist(group, schema))


def write_parquet(records: Iterable[Record], output: Output) -> None:
    """The columns are those of the input, and "spans"."""
    columns, arrow = read_column_types(output), import_extra("pyarrow", "ray")
    set_aside(columns, "spans")
    number, text = arrow.int64(), arrow.string()
    span = {"start": number, "end": number, "label": text, "text": text}
    span |= {"score": arrow.float64(), "parent": number}
    span |= {"attributes": arrow.map_(text, text), "fragments": arrow.list_(arrow.list_(number))}
    span |= {"kb_id": text, "kb_name": text, "kb_score": arrow.float64()}
    columns["spans"] = arrow.list_(arrow.struct(span))

    def describe(record: Record) -> dict[str, Any]:
        set_aside(fields := dict(record.fields), "spans")
        output.spans(record, scores=True, attributes=True, gaps=True)
        spans = describe_spans(record)
        for each in spans or ():
            pairs = each.get("attributes", {}).items()
            each["attributes"] = [(name, "true" if v is True else v) for name, v in pairs] or None
        return {**fields, "spans": spans}

    write_rows(map(describe, records), columns, output)
