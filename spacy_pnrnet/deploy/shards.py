"""A folder of shards. A name includes the input's digest, so an existing shard is up to date."""

import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spacy.util import get_package_path, is_package

from ..data.formats.general.parquet import open_parquet
from ..data.formats.writing import WRITERS
from ..data.records.json_files import has_json_lines
from ..data.records.options import Format
from ..data.records.sources import Slice, Source, list_files
from ..errors import InputError
from ..util.digests import files_digest
from ..util.files import PARTIAL_PREFIX, write_text
from .inputs import ARCHIVE, Collection
from .receipts import Receipt, receipt_path
from .tagger import Task

_MANIFEST = ".pnrnet-job.json"
_ONE_TEXT = ("text", "inception", "webanno", "ace", "ere")
_SHARD_NAME = re.compile(r"part-\d+-[0-9a-f]{12}\.\w+")


class Shard(NamedTuple):
    path: Path
    slices: list[Slice]


class ShardFolder:
    def __init__(self, folder: Path, task: Task, size: int, force: bool):
        """Refuses a folder that holds anything but this job's earlier work."""
        self.folder, self.task, self.size, self.force = folder, task, size, force
        self.planned: set[str] = set()
        self.finished_before = 0
        job = {
            "input": str(task.collection.path.resolve()),
            "model": _model_digest(task.model),
            "--output-format": task.form,
            "--shard-size": size,
            "--text-field": task.collection.options.text_field or "text",
            "--encoding": task.collection.options.encoding,
            "--format": task.collection.options.format,
            "--spans-key": task.spans_key,
            "--threshold": task.threshold,
            "redaction": task.redaction and json.dumps(vars(task.redaction)),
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
            path = self.folder / f"part-{number:06}-{digest[:12]}{WRITERS[self.task.form].suffix}"
            self.planned.add(path.name)
            receipt = Receipt.of(path)
            lacks_records = receipt and receipt.skipped and not self.task.skip_bad
            if path.exists() and not lacks_records:
                self.finished_before += 1
            else:
                self._require_uncorrected(path)
                yield Shard(path, [part for part, _ in parts])

    def tidy(self) -> None:
        """Once all shards are written, delete those whose input changed, and partial writes."""
        for path in self.folder.iterdir():
            if path.name.startswith(PARTIAL_PREFIX):
                shutil.rmtree(path)
            elif _SHARD_NAME.fullmatch(path.name) and path.name not in self.planned:
                self._require_uncorrected(path)
                path.unlink()
                receipt_path(path).unlink(missing_ok=True)

    def count_losses(self) -> Counter[str]:
        receipts = filter(None, (Receipt.of(self.folder / name) for name in self.planned))
        return sum((Counter(receipt.lost) for receipt in receipts), Counter())

    def _require_uncorrected(self, shard: Path) -> None:
        receipt = Receipt.of(shard)
        if (
            receipt
            and shard.exists()
            and receipt.digest != files_digest([shard])
            and not self.force
        ):
            raise InputError(
                f"{shard}: it is out of date, and has been edited since it was written. Move it "
                "elsewhere, or pass --force to replace it."
            )

    def _group(self, on_other: Callable[[Path], None]) -> Iterator[list[tuple[Slice, str]]]:
        """Small files share a shard, except as Parquet, where their columns may differ."""
        collection = self.task.collection
        parts: list[tuple[Slice, str]] = []
        records = 0
        for file in collection.files(on_other):
            for part, digest in _cut_file(collection, file, self.size):
                size = part.size or (1 if collection.kind_of(file) in _ONE_TEXT else self.size)
                if parts and (records + size > self.size or self.task.form is Format.PARQUET):
                    yield parts
                    parts, records = [], 0
                parts.append((part, f"{collection.name_of(file)!a} {part.first} {digest}"))
                records += size
        if parts:
            yield parts


def _cut_file(collection: Collection, file: Path, size: int) -> Iterator[tuple[Slice, str]]:
    """Slices of up to `size` lines or rows, each with a digest. Other files are not divided."""
    kind = collection.kind_of(file)
    source = None if kind == ARCHIVE else collection.sources(Slice(file))[0]
    if source and kind == "json" and has_json_lines(source):
        with source.stream() as lines:
            for first in count(0, size):
                position, digest, taken = lines.tell(), hashlib.sha256(), 0
                while taken < size and (line := lines.readline()):
                    digest.update(line.encode(errors="backslashreplace"))
                    taken += 1
                if not taken:
                    return
                yield Slice(file, first, taken, position), digest.hexdigest()
    elif source and kind in ("parquet", "table"):
        rows, whole = _count_rows(source, kind, collection), _file_digest(file)
        yield from ((Slice(file, i, min(size, rows - i)), whole) for i in range(0, rows, size))
    else:
        yield Slice(file), _file_digest(file)


def _count_rows(source: Source, kind: str, collection: Collection) -> int:
    if kind == "table":
        return sum(1 for _ in collection.read(Slice(source.path)))
    with open_parquet(source) as table:
        return table.metadata.num_rows


def _file_digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _model_digest(model: str) -> str:
    folder = get_package_path(model) if is_package(model) else Path(model)
    files = (file for file in list_files(folder) if file.suffix != ".pyc")
    return hashlib.sha256("".join(map(_file_digest, files)).encode()).hexdigest()
