"""Read objects from JSON Lines (streamed) and from JSON (loaded whole)."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .item import Item
from .key_paths import follow
from .sources import Source, without_mark

_VALUE_START = re.compile(r"\S")
# A file may be a single object with all of its records under one of these keys.
_WRAPPERS = ("annotations", "data", "examples", "documents", "records", "rows")


def read_json_items(source: Source) -> Iterator[Item]:
    return _read_lines(source) if has_json_lines(source) else _read_whole(source)


def has_json_lines(source: Source) -> bool:
    """Guess from the first lines whether the file is JSON Lines, even if line 1 is broken."""
    lines = re.split(r"[\r\n]", source.head())
    first, *others = [line for line in lines if line.strip()][:3] or [""]
    if first.startswith("["):
        return bool(others) and _is_json(first)
    return not others or any(line[0] == "{" and _is_json(line) for line in (first, *others))


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _read_lines(source: Source) -> Iterator[Item]:
    part = source.part
    with source.stream() as lines:
        lines.seek(part.position)
        for number, line in enumerate(islice(lines, part.size), start=part.first + 1):
            name = f"line {number}"
            if not (content := without_mark(line).strip()):
                continue
            try:
                yield from _unwrap(source, name, json.loads(content.encode().decode()))
            except UnicodeError:
                yield Item(source.path, name, {}, source.wrong_encoding)
            except (ValueError, RecursionError) as error:
                yield Item(source.path, name, {}, f"not JSON ({error}).")


def _read_whole(source: Source) -> Iterator[Item]:
    text, decoder = source.text(), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while first := _VALUE_START.search(text, end):
        line += text.count("\n", counted, first.start())
        counted = first.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            place = getattr(error, "lineno", line)
            raise source.error(f"not JSON ({error}).", f"line {place}") from None
        if isinstance(value, list) and not _is_pair(value):
            yield from _number(source, value)
        else:
            yield from _unwrap(source, f"line {line}", value)


def _unwrap(source: Source, name: str, value: Any) -> Iterator[Item]:
    if isinstance(value, dict) and not any(isinstance(value.get(k), str) for k in ("text", "data")):
        if documents := _project_documents(value):
            return _number(source, documents)
        for key in value.keys() & _WRAPPERS:
            if isinstance(value[key], list) and any(map(_is_record, value[key])):
                return _number(source, value[key])
    return iter([_as_item(source, name, value)])


def _project_documents(export: dict[str, Any]) -> list[Any]:
    """The documents of all the projects in a MedCATtrainer export."""
    documents = []
    for project in export["projects"] if isinstance(export.get("projects"), list) else ():
        # A project's users share one set of spans, so together they are one annotator.
        users = {str(user) for _, user in follow(project, "documents.annotations.user") if user}
        signature = {"annotator": "+".join(sorted(users))} if users else {}
        for _, own in follow(project, "documents"):
            for each in own if isinstance(own, list) else ():
                is_marked = isinstance(each, dict) and each.get("annotations")
                documents.append(each | signature if is_marked else each)
    return documents


def _number(source: Source, values: list[Any]) -> Iterator[Item]:
    # NER Annotator leaves null for a text that was skipped, and does not keep the text.
    numbered = enumerate(values, start=1)
    return (_as_item(source, f"record {n}", value) for n, value in numbered if value is not None)


def _is_record(value: Any) -> bool:
    if not isinstance(value, dict):
        return _is_pair(value)
    return "text" in value and any(isinstance(each, list) for each in value.values())


def _is_pair(value: Any) -> bool:
    """As in spaCy's TRAIN_DATA: a text, and an object that has its entities."""
    return isinstance(value, list) and [*map(type, value)] == [str, dict]


def _as_item(source: Source, name: str, value: Any) -> Item:
    if _is_pair(value):
        return Item(source.path, name, {"text": value[0], **value[1]})
    if isinstance(value, dict):
        return Item(source.path, name, value)
    return Item(source.path, name, {}, f"expected an object, and found {value!r:.40}.")


def to_json(value: Any) -> str:
    """Serialize, turning arrays into lists, and Parquet's dates and decimals into strings."""
    return json.dumps(
        value, ensure_ascii=False, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
    )


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    # UTF-8 cannot encode a lone surrogate, so write it back as the JSON escape it was read from.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(to_json(row) + "\n" for row in rows)
