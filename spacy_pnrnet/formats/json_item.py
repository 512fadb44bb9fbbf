"""One object of a JSON file, and typed access to it whose errors name the object."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .record import Annotation, Record, RecordError


@dataclass(frozen=True)
class Item:
    path: Path
    name: str
    data: dict[str, Any]

    def error(self, cause: str) -> RecordError:
        return RecordError(self.path, self.name, cause)

    def text(self, key: str) -> str:
        text = self.data.get(key)
        if not isinstance(text, str):
            raise self.error(f'expected a string under "{key}". --text-field names another key.')
        return text

    def list_in(self, data: Any, key: str) -> list[Any]:
        """The list under `key` in this object or one inside it. Empty if absent or null."""
        if not isinstance(data, dict):
            raise self.error(f'expected an object with "{key}", and found {data!r:.60}.')
        if not isinstance(data.get(key), list | None):
            raise self.error(f'"{key}" must be a list.')
        return data.get(key) or []

    def span(self, span: Any, keys: tuple[str, str, str] = ("start", "end", "label")) -> Annotation:
        """From an object with these keys, or a list of their values."""
        match [span.get(key) for key in keys] if isinstance(span, dict) else span:
            case [int() | float() as start, int() | float() as end, str() | int() as label, *_] if (
                start % 1 == end % 1 == 0
            ):
                text = span.get("text") if isinstance(span, dict) else None
                stored = text if isinstance(text, str) else None
                return Annotation(int(start), int(end), str(label), stored)
        raise self.error(
            'a span needs whole numbers "{}" and "{}" and a "{}": {!r:.120}.'.format(*keys, span)
        )

    def record(self, **values: Any) -> Record:
        """Its fields are the object's, and those under "meta", "metadata" and "data"."""
        inner = (self.data.get(key) for key in ("meta", "metadata", "data"))
        fields = {
            key: value
            for part in (*inner, self.data)
            if isinstance(part, dict)
            for key, value in part.items()
            if isinstance(value, str | int | float)
        }
        return Record(**{"path": self.path, "name": self.name, "fields": fields, **values})
