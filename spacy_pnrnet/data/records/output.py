"""What a writer is given beside its records, and its account of what the format cannot hold."""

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


@dataclass
class Output:
    path: Path  # the file or folder to make
    labels: set[str] = field(default_factory=set)  # for the tool's settings
    attributes: dict[str, set[Value]] = field(default_factory=dict)  # likewise, with their values
    like: Path | None = None  # the input, whose columns Parquet takes
    lost: Counter[str] = field(default_factory=Counter)
    companions: dict[Path, str] = field(default_factory=dict)  # files to write beside it

    def spans(
        self, record: Record, *, scores: bool = False, attributes: bool = False, gaps: bool = False
    ) -> list[Annotation]:
        """Its mentions, as far as the format holds them. The keywords say what it does hold."""
        spans = []
        self.lost["records of what the gold covers"] += record.coverage != COMPLETE
        for span in record.annotations or ():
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
        """Make the folder, and give each record a safe name there, after its file or id."""
        self.path.mkdir()
        taken = {"typesystem"}
        for number, record in enumerate(records, start=1):
            key = next((key for key in ("id", "file") if key in record.fields), None)
            name = str(record.fields[key]) if key else f"{number:06}"
            name = name.removesuffix(PurePosixPath(name).suffix) if key == "file" else name
            stem = re.sub(r"[^\w.-]+", "_", name).strip("._")[-_MAX_NAME_CHARACTERS:] or "text"
            names = (f"{stem}-{number}-{n}" if n else stem for n in count())
            taken.add((unique := next(n for n in names if n.lower() not in taken)).lower())
            self.lost["fields"] += len(record.fields.keys() - {key, record.text_key})
            yield unique, record


def set_aside(values: MutableMapping[str, Any], key: str) -> None:
    """Free `key`. What it held, which may be gold, moves to "input_" + key."""
    if key in values:
        set_aside(values, f"input_{key}")
        values[f"input_{key}"] = values.pop(key)
