"""One object of a JSON file or one row of a table, and access to it whose errors name it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..annotations.attributes import read_value
from .options import Options
from .record import Annotation, Record, RecordError, bad_record

# The usual names, likeliest first.
TEXT_KEYS = ("text", "data", "sentence", "content", "document", "body", "note", "abstract")
SPAN_KEYS = ("entities", "annotations", "labels", "label", "spans", "ents", "mentions", "ner")
START_KEYS = ("start", "start_offset", "begin", "start_char", "start_idx", "start_pos", "offset")
END_KEYS = ("end", "end_offset", "end_char", "end_idx", "end_pos", "stop")
LABEL_KEYS = ("label", "type", "entity_type", "entity_group", "tag", "category", "class", "entity")
_COVERED_KEYS = ("text", "word", "mention", "surface")


def find_key(data: Iterable[Any], names: Iterable[str]) -> str | None:
    """The key that is the first of `names`, however it is capitalised and joined."""
    keys = {_plain(key): key for key in data if isinstance(key, str)}
    return next((keys[name] for name in map(_plain, names) if name in keys), None)


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace(" ", "")


def _get(data: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return data[names[0]] if names[0] in data else data.get(find_key(data, names) or "")


@dataclass(frozen=True)
class Item:
    path: Path
    name: str
    data: dict[str, Any]
    fault: str | None = None  # why it has no data

    def error(self, cause: str) -> RecordError:
        return RecordError(self.path, self.name, cause)

    def text_key(self, options: Options) -> str | None:
        strings = [key for key, value in self.data.items() if isinstance(value, str)]
        # A record whose "text" is broken must not be read from another field.
        names = [options.text_field] if options.text_field else TEXT_KEYS
        return find_key(strings, names[:1] if names[0] in self.data else names)

    def list_in(self, data: Any, key: str) -> list[Any]:
        """The list under `key` in this object or one inside it. Empty if absent or null."""
        if not isinstance(data, dict):
            raise self.error(f'expected an object with "{key}", and found {data!r:.60}.')
        if not isinstance(data.get(key), list | None):
            raise self.error(f'"{key}" must be a list.')
        return data.get(key) or []

    def span(self, span: Any) -> Annotation:
        """From [start, end, label], or an object with those under any of their usual keys."""
        details = span if isinstance(span, dict) else {}
        covered = _get(details, _COVERED_KEYS)
        match _edges_and_label(span) if details else span:
            case [int() | float() as start, int() | float() as end, str() | int() as label, *_] if (
                start % 1 == end % 1 == 0
            ):
                return Annotation(
                    self._fragments(details) or ((int(start), int(end)),),
                    str(label),
                    self._attributes(details),
                    text=covered if isinstance(covered, str) else None,
                )
        raise self.error(
            f'a span needs whole numbers "start" and "end" and a "label": {span!r:.120}.'
        )

    def _fragments(self, span: dict[str, Any]) -> tuple[tuple[int, int], ...]:
        pairs = self.list_in(span, "fragments")
        if not all(isinstance(pair, list) and [*map(type, pair)] == [int, int] for pair in pairs):
            raise self.error(f'"fragments" must be pairs of whole numbers: {pairs!r:.60}.')
        return tuple(map(tuple, pairs))

    def _attributes(self, span: dict[str, Any]) -> dict[str, str | bool]:
        """From an object, or a list of flags, or of the pairs that Parquet makes of a map."""
        given = span.get("attributes") or {}
        pairs: list[tuple[str, str | bool]] = []
        for entry in given.items() if isinstance(given, dict) else self.list_in(span, "attributes"):
            match entry:
                case str(name):
                    pairs.append((name, True))
                case [str(name), value] | {"name": str(name), "value": value}:
                    pairs.append((name, read_value(value)))
                case _:
                    raise self.error(f'"attributes" must map names to values: {given!r:.60}.')
        return {name: value for name, value in pairs if value}

    def record(self, *used: str | None, **values: Any) -> Record:
        """Its fields are the object's, less the keys that were `used`."""
        fields = {key: value for key, value in self.data.items() if key not in used}
        return Record(**{"path": self.path, "name": self.name, "fields": fields, **values})

    def text_record(self, options: Options, *used: str | None, **values: Any) -> Record:
        if (key := self.text_key(options)) is None:
            wanted = options.text_field or "text"
            raise self.error(
                f'expected a string under "{wanted}". --text-field names another key. '
                f"It has {', '.join(map(str, self.data)) or 'none'}."
            )
        return self.record(key, *used, **values).changed([], text=self.data[key], text_key=key)


def _edges_and_label(span: dict[str, Any]) -> list[Any]:
    start, end = _get(span, START_KEYS), _get(span, END_KEYS)
    match span:
        case {"length": int(length)} if end is None and isinstance(start, int):
            end = start + length
        case {"span": [first, last]} | {"offset": [first, last]} | {"offsets": [[first, last]]}:
            start, end = first, last
    # pandas writes 3 as "3.0" in a column that has an empty cell.
    texts = (n.strip().removesuffix(".0") if isinstance(n, str) else n for n in (start, end))
    edges = [int(n) if isinstance(n, str) and n.isdecimal() else n for n in texts]
    return [*edges, _get(span, LABEL_KEYS)]


def read_each(
    items: Iterable[Item], read: Callable[[Item, Options], Iterable[Record]], options: Options
) -> Iterator[Record]:
    """An item that cannot be read gives a bad record, and the rest are still read."""
    for item in items:
        try:
            if item.fault:
                raise item.error(item.fault)
            yield from list(read(item, options))
        except RecordError as error:
            yield bad_record(error)
