"""A folder of shards. Each is named after its input, so one that exists is finished and current."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spacy.util import get_package_path, is_package

from ..errors import InputError
from ..files import PARTIAL_PREFIX, write_text
from .format import Format
from .inputs import Collection, Slice, kind_of, open_lines, open_parquet
from .tagger import Task

_MANIFEST = ".pnrnet-job.json"
_SHARD_NAME = re.compile(r"part-\d+-[0-9a-f]{12}\.\w+")


class Shard(NamedTuple):
    path: Path
    slices: list[Slice]


class ShardFolder:
    def __init__(self, folder: Path, task: Task, size: int):
        """Refuses a folder that holds anything but this job's earlier work."""
        self.folder, self.task, self.size = folder, task, size
        self.planned: set[str] = set()
        self.finished_before = 0
        job = {
            "input": str(task.collection.path.resolve()),
            "model": _model_digest(task.model),
            "--output-format": task.form,
            "--shard-size": size,
            "--text-field": task.collection.text_field,
            "--encoding": task.collection.encoding,
            "--spans-key": task.spans_key,
            "--threshold": task.threshold,
        }
        manifest = folder / _MANIFEST
        if any(folder.glob("[!.]*")):
            if not manifest.exists():
                raise InputError(f"{folder}: it holds other files. Name a new or empty folder.")
            earlier = json.loads(manifest.read_bytes())
            if changed := [name for name in job if job[name] != earlier.get(name)]:
                raise InputError(
                    f"{folder}: its shards came from another {' and '.join(changed)}. Name a new "
                    "folder, or delete this one."
                )
        write_text(manifest, json.dumps(job))

    def unfinished(self, on_other: Callable[[Path], None]) -> Iterator[Shard]:
        for number, parts in enumerate(self._group(on_other)):
            digest = hashlib.sha256("".join(digest for _, digest in parts).encode()).hexdigest()
            path = self.folder / f"part-{number:06}-{digest[:12]}.{self.task.form}"
            self.planned.add(path.name)
            if path.exists():
                self.finished_before += 1
            else:
                yield Shard(path, [part for part, _ in parts])

    def tidy(self) -> None:
        """Once all are finished, remove shards of input that has changed, and cut-off writes."""
        for path in self.folder.iterdir():
            if path.name.startswith(PARTIAL_PREFIX):
                shutil.rmtree(path)
            elif _SHARD_NAME.fullmatch(path.name) and path.name not in self.planned:
                path.unlink()

    def _group(self, on_other: Callable[[Path], None]) -> Iterator[list[tuple[Slice, str]]]:
        """Small files share a shard, except as Parquet, where their columns may differ."""
        collection = self.task.collection
        parts: list[tuple[Slice, str]] = []
        records = 0
        for file in collection.files(on_other):
            for part, digest in _cut_file(collection, file, self.size):
                size = part.size or (1 if kind_of(file) == "text" else self.size)
                if parts and (records + size > self.size or self.task.form is Format.PARQUET):
                    yield parts
                    parts, records = [], 0
                parts.append((part, f"{collection.name_of(file)!a} {part.first} {digest}"))
                records += size
        if parts:
            yield parts


def _cut_file(collection: Collection, file: Path, size: int) -> Iterator[tuple[Slice, str]]:
    """Slices of up to `size` lines or rows, each with a digest. Other files are not divided."""
    if kind_of(file) == "jsonl":
        with open_lines(collection, file) as lines:
            for first in count(0, size):
                position, digest, taken = lines.tell(), hashlib.sha256(), 0
                while taken < size and (line := lines.readline()):
                    digest.update(line.encode(errors="backslashreplace"))
                    taken += 1
                if not taken:
                    return
                yield Slice(file, first, taken, position), digest.hexdigest()
    elif kind_of(file) == "parquet":
        with open_parquet(file) as table:
            rows, whole = table.metadata.num_rows, _file_digest(file)
        yield from ((Slice(file, i, min(size, rows - i)), whole) for i in range(0, rows, size))
    else:
        yield Slice(file), _file_digest(file)


def _file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _model_digest(model: str) -> str:
    folder = get_package_path(model) if is_package(model) else Path(model)
    files = (f for f in sorted(folder.rglob("*")) if f.is_file() and f.suffix != ".pyc")
    return hashlib.sha256("".join(map(_file_digest, files)).encode()).hexdigest()
