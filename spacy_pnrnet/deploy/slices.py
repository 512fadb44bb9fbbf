"""Tags slices of a collection into one file, and counts the records."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from ..data.formats.general.bare_texts import write_bare_texts
from ..data.formats.writing import WRITERS, describe_losses, writing
from ..data.records.options import Format
from ..data.records.output import Output
from ..data.records.record import Record
from ..data.records.sources import Slice
from ..util.digests import files_digest
from ..util.files import write_text
from ..util.progress import progress_bar, track
from .receipts import Receipt, receipt_path
from .tagger import Task, cut_chunks
from .workers import TagChunks

# A progress callback: takes a count of records, the errors of skipped ones, and `Tagged.promise`.
Report = Callable[[int, list[str], str], None]


@dataclass
class Tally:
    """Counts records for the progress bar and the summary, and reports skips on stderr."""

    form: Format
    lost: Counter[str] = field(default_factory=Counter)
    records: int = 0
    bad_records: int = 0
    other_files: int = 0
    finished_shards: int = 0
    selected: int = 0
    promise: str = ""
    bar: tqdm = field(default_factory=lambda: tqdm(disable=True))

    @contextmanager
    def counting(self, description: str, total: int | None) -> Iterator[None]:
        with progress_bar(description, total, "records") as self.bar:
            yield

    def add(self, records: int, faults: list[str], promise: str = "") -> None:
        self.promise = promise or self.promise
        self.records += records
        self.bad_records += len(faults)
        self.bar.update(records + len(faults))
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
        done = f"Selected {self.selected:,} of" if self.selected else "Tagged"
        done = "Redacted" if self.promise else done
        losses = self.promise or describe_losses(self.lost, self.form)
        return f"{done} {self.records:,} records.{''.join(notes)} {losses}".strip()


def count_all(records: Iterable[Record]) -> int:
    """Count the records for the progress bar. This is cheap compared with tagging them."""
    return sum(1 for _ in track(records, "Counting", unit="records"))


def count_records(task: Task, slices: Iterable[Slice]) -> int:
    """Reads only the slices whose size is not known."""
    known = 0

    def read_others() -> Iterator[Record]:
        nonlocal known
        for part in slices:
            if part.size is None:
                yield from task.collection.read(part)
            else:
                known += part.size

    return count_all(read_others()) + known


def tag_to_file(
    task: Task, slices: Iterable[Slice], output: Path, tag_chunks: TagChunks, report: Report
) -> Counter[str]:
    """Returns a count of each thing that the format cannot hold."""
    slices = iter(slices)
    first, skipped = next(slices), 0
    records = chain.from_iterable(map(task.collection.read, chain([first], slices)))

    def tagged_records(target: Output) -> Iterator[Record]:
        nonlocal skipped
        for tagged in tag_chunks(cut_chunks(records)):
            report(len(tagged.records), tagged.faults, tagged.promise)
            skipped += len(tagged.faults) * task.skip_bad
            target.labels.update(tagged.labels)
            target.add_attributes(tagged.attributes)
            yield from tagged.records

    with writing(output, like=first.file) as target:
        if task.redaction:
            write_bare_texts(tagged_records(target), target, task.form, task.redaction.keep_fields)
        else:
            WRITERS[task.form].write(tagged_records(target), target)
        if task.is_sharded:
            receipt = Receipt(files_digest([target.path]), skipped, +target.lost)
            write_text(receipt_path(output), json.dumps(receipt._asdict()))
    return +target.lost
