"""Slices of a collection, tagged and written to one file, with an account of the records."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..files import replacing
from .inputs import Slice, read_slice
from .outputs import write
from .tagger import Task, cut_chunks
from .workers import TagChunks

# Told how many more records are tagged, and the faults of those skipped on the way.
Report = Callable[[int, list[str]], None]


@dataclass
class Tally:
    """Counts under a progress bar, and names on stderr whatever is passed over."""

    records: int = 0
    bad_records: int = 0
    other_files: int = 0
    finished_shards: int = 0
    bar: tqdm = field(default_factory=lambda: tqdm(unit=" records", leave=False, disable=None))

    def add(self, records: int, faults: list[str]) -> None:
        self.records += records
        self.bad_records += len(faults)
        self.bar.update(records)
        for fault in faults:
            self.bar.write(f"Skipped {fault}", file=sys.stderr)

    def add_other_file(self, file: Path) -> None:
        self.other_files += 1
        self.bar.write(f"Skipped {file}: it is in no format that is read.", file=sys.stderr)

    def __str__(self) -> str:
        skipped = {
            "bad records": self.bad_records,
            "files in other formats": self.other_files,
            "finished shards": self.finished_shards,
        }
        notes = (f" Skipped {count:,} {what}." for what, count in skipped.items() if count)
        return f"Tagged {self.records:,} records.{''.join(notes)}"


def tag_to_file(
    task: Task, slices: Iterable[Slice], output: Path, tag_chunks: TagChunks, report: Report
) -> None:
    slices = iter(slices)
    first = next(slices)
    records = (r for part in chain([first], slices) for r in read_slice(task.collection, part))

    def encoded() -> Iterator[list[Any]]:
        for tagged in tag_chunks(cut_chunks(records, task.collection.text_field)):
            report(len(tagged.records), tagged.faults)
            yield tagged.records

    with replacing(output) as partial:
        write(partial, task.form, encoded(), like=first.file)
