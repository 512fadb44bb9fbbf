"""One JSON object or table row, with accessors whose errors say where it is in the file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..annotations.attributes import read_value
from . import keys
from .key_paths import suggest_fields
from .keys import find_key
from .options import Options
from .record import Annotation, Record, RecordError, bad_record

_PLACE_KEYS = ("length", "span", "offset", "offsets", "fragments", "attributes")


@dataclass(frozen=True)
class Item:
    path: Path
    name: str
    data: dict[str, Any]
    fault: str | None = None  # why it has no data
    written: dict[str, Any] | None = None  # as the file has it, if `--fields` rearranged `data`

    def error(self, cause: str) -> RecordError:
        return RecordError(self.path, self.name, cause)

    def misfit(self, cause: str) -> RecordError:
        """An error for a layout that we do not know."""
        return self.error(f"{cause} {suggest_fields(self.written or self.data)}")

    def text_key(self, options: Options) -> str | None:
        strings = [key for key, value in self.data.items() if isinstance(value, str)]
        # A record whose "text" is broken must not be read from another field.
        names = [options.text_field] if options.text_field else keys.TEXT_KEYS
        return find_key(strings, names[:1] if names[0] in self.data else names)

    def list_in(self, data: Any, key: str) -> list[Any]:
        """The list under `key` in `data`, which is part of this item. Empty if absent or null."""
        if not isinstance(data, dict):
            raise self.error(f'expected an object with "{key}", and found {data!r:.60}.')
        if not isinstance(data.get(key), list | None):
            raise self.error(f'"{key}" must be a list.')
        return data.get(key) or []

    def spans(self, span: Any, written: Any = None) -> list[Annotation]:
        """Read a span, giving one annotation per label if it lists several."""
        key = find_key(span, keys.LABEL_KEYS) if isinstance(span, dict) else None
        if key and isinstance(span[key], list) and span[key]:
            return [self.span(span | {key: label}, written) for label in span[key]]
        return [self.span(span, written)]

    def span(self, span: Any, written: Any = None) -> Annotation:
        """Read [start, end, label], or an object that has these under any of their usual keys."""
        pairs = span.items() if isinstance(span, dict) else ()
        details = {key.lower() if key.lower() in _PLACE_KEYS else key: v for key, v in pairs}
        match _take_edges_and_label(details) if details else span:
            case [start, end, str() | int() as label, *more] if _is_whole(start) and _is_whole(end):
                fragments = self._fragments(details) or ((int(start), int(end)),)
                found = Annotation(fragments, str(label), self._attributes(details))
                details |= {f"item {place}": value for place, value in enumerate(more, start=4)}
                return self._with_details(found, details)
        raise self.misfit(
            f'a span needs whole numbers "start" and "end" and a "label": {written or span!r:.120}.'
        )

    def _with_details(self, span: Annotation, details: dict[str, Any]) -> Annotation:
        covered = self._take_covered(span, details)
        # Read only scores that we wrote: those next to "parent", or in an unanswered Prodigy task.
        is_ours = "parent" in details or ("token_start" in details and "answer" not in self.data)
        is_number = type(details.get("score")) in (float, int)
        score = float(details.pop("score")) if is_ours and is_number else None
        unread = {key: value for key, value in details.items() if key not in _PLACE_KEYS}
        return replace(span, text=covered, score=score, details=unread)

    def _take_covered(self, span: Annotation, details: dict[str, Any]) -> str | None:
        strings = [key for key, value in details.items() if isinstance(value, str)]
        if key := find_key(strings, keys.COVERED_KEYS):
            return details.pop(key)
        if key := find_key(strings, keys.MAYBE_COVERED_KEYS):
            texts = [value for value in self.data.values() if isinstance(value, str)]
            text = max(texts, key=len, default="")
            if span.text_in(text).casefold() == details[key].casefold():
                del details[key]
                return span.text_in(text) or None
            if details[key] and details[key].casefold() in text.casefold():
                return details.pop(key)
        return None

    def _fragments(self, span: dict[str, Any]) -> tuple[tuple[int, int], ...]:
        pairs = self.list_in(span, "fragments")
        if not all(isinstance(pair, list) and [*map(type, pair)] == [int, int] for pair in pairs):
            raise self.error(f'"fragments" must be pairs of whole numbers: {pairs!r:.60}.')
        return tuple(map(tuple, pairs))

    def _attributes(self, span: dict[str, Any]) -> dict[str, str | bool]:
        """Read an object, a list of flags, or a list of pairs (how Parquet returns a map)."""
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
        """A record whose `fields` are this item's data, without the `used` keys."""
        fields = {key: value for key, value in self.data.items() if key not in used}
        return Record(**{"path": self.path, "name": self.name, "fields": fields, **values})

    def text_record(self, options: Options, *used: str | None, **values: Any) -> Record:
        if (key := self.text_key(options)) is None:
            wanted = options.text_field or "text"
            raise self.misfit(f'expected a string under "{wanted}". --text-field names another.')
        return self.record(key, *used, text=self.data[key], text_key=key, **values)


def _is_whole(number: Any) -> bool:
    return isinstance(number, int | float) and number % 1 == 0


def _take_edges_and_label(span: dict[str, Any]) -> list[Any]:
    start, end, label = (
        span.pop(names[0] if names[0] in span else find_key(span, names) or "", None)
        for names in (keys.START_KEYS, keys.END_KEYS, keys.LABEL_KEYS)
    )
    match span:
        case {"length": int(length)} if end is None and isinstance(start, int):
            end = start + length
        case {"span": [first, last]} | {"offsets": [[first, last]]}:
            start, end = first, last
    if isinstance(start, list) and len(start) == 2:
        start, end = start
    # pandas writes 3 as "3.0" in a column that has an empty cell.
    texts = (n.strip().removesuffix(".0") if isinstance(n, str) else n for n in (start, end))
    edges = [int(n) if isinstance(n, str) and n.isdecimal() else n for n in texts]
    return [*edges, label]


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
