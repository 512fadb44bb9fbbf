"""A writer's destination and settings, and a count of what the output format cannot store."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from ..annotations.attributes import Value
from ..annotations.coverage import COMPLETE
from .record import Annotation, Record

_MAX_NAME_CHARACTERS = 50
_DEVICE_NAME = re.compile(r"^(con|prn|aux|nul|(com|lpt)[0-9¹²³])(?=\.|$)", re.IGNORECASE)


@dataclass
class Output:
    path: Path  # the file or folder to make
    labels: set[str] = field(default_factory=set)  # for the annotation tool's config file
    attributes: dict[str, set[Value]] = field(default_factory=dict)  # also for the config file
    like: Path | None = None  # the input file, whose columns Parquet output copies
    lost: Counter[str] = field(default_factory=Counter)
    companions: dict[Path, str] = field(default_factory=dict)  # files to write beside it

    def spans(
        self, record: Record, *, scores: bool = False, attributes: bool = False, gaps: bool = False
    ) -> list[Annotation]:
        """The mentions to write, counting what is lost. Keywords say what the format can store."""
        spans = []
        self.lost["records of what the gold covers"] += record.coverage != COMPLETE
        for span in record.spans:
            if span.gaps and not gaps:
                self.lost["mentions with gaps"] += 1
                continue
            self.lost["attributes"] += 0 if attributes else len(span.attributes)
            self.lost["scores"] += span.score is not None and not scores
            self.labels.add(span.label)
            self.add_attributes({name: [value] for name, value in span.attributes.items()})
            spans.append(span if attributes else replace(span, attributes={}))
        return spans

    def add_attributes(self, known: Mapping[str, Iterable[Value]]) -> None:
        for name, values in known.items():
            self.attributes.setdefault(name, set()).update(values)

    def name_files(self, records: Iterable[Record]) -> Iterator[tuple[str, Record]]:
        """Create the folder, and give each record a safe file name based on its id or file."""
        self.path.mkdir()
        taken = {"typesystem"}
        for number, record in enumerate(records, start=1):
            key = next((key for key in ("id", "file") if key in record.fields), None)
            name = str(record.fields[key]) if key else f"{number:06}"
            name = name.removesuffix(PurePosixPath(name).suffix) if key == "file" else name
            stem = re.sub(r"[^\w.-]+", "_", name).strip("._")[-_MAX_NAME_CHARACTERS:] or "text"
            stem = _DEVICE_NAME.sub(r"\1_", stem)  # Windows refuses these, with any suffix.
            names = (f"{stem}-{number}-{n}" if n else stem for n in count())
            taken.add((unique := next(n for n in names if n.lower() not in taken)).lower())
            self.lost["fields"] += len(record.fields.keys() - {key, record.text_key})
            yield unique, record


def set_aside(values: MutableMapping[str, Any], key: str) -> None:
    """Rename `key` to "input_" + key, so that its value, which may be gold, is not overwritten."""
    if key in values:
        set_aside(values, f"input_{key}")
        values[f"input_{key}"] = values.pop(key)
