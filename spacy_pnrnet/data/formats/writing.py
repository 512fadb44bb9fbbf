"""Write records to a file or folder atomically."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...util.files import replacing, write_text
from ..records.options import Format
from ..records.output import Output
from ..records.record import Record
from .general.docbin import write_docbin
from .general.jsonl import write_jsonl
from .general.parquet import write_parquet
from .general.tables import write_csv
from .tools.brat import write_brat
from .tools.doccano import labels_path, write_doccano
from .tools.inception import write_inception
from .tools.label_studio_tasks import config_path, write_label_studio
from .tools.prodigy import write_prodigy


class Writer(NamedTuple):
    dump: Callable[[Iterable[Record], Output], None]
    suffix: str  # empty for a folder
    holds: tuple[str, ...] = ()  # the suffixes of a folder's files
    marks_unannotated: bool = True

    def write(self, records: Iterable[Record], output: Output) -> None:
        self.dump((self._count_losses(record, output.lost) for record in records), output)

    def _count_losses(self, record: Record, lost: Counter[str]) -> Record:
        if record.annotations is None and not self.marks_unannotated:
            lost["marks of unannotated texts, which look like texts with no entities"] += 1
        return record


WRITERS = {
    Format.JSONL: Writer(write_jsonl, ".jsonl"),
    Format.SPACY: Writer(write_docbin, ".spacy"),
    Format.PARQUET: Writer(write_parquet, ".parquet"),
    Format.CSV: Writer(write_csv, ".csv"),
    Format.DOCCANO: Writer(write_doccano, ".jsonl", marks_unannotated=False),
    Format.PRODIGY: Writer(write_prodigy, ".jsonl"),
    Format.LABEL_STUDIO: Writer(write_label_studio, ".json"),
    Format.BRAT: Writer(write_brat, "", (".txt", ".ann", ".conf"), marks_unannotated=False),
    Format.INCEPTION: Writer(write_inception, "", (".xmi", ".xml"), marks_unannotated=False),
}


def format_of(path: Path, wanted: Format | None) -> Format:
    """The output format: `wanted`, checked against the suffix, or else the suffix's format."""
    suffix = path.suffix.lower()
    if wanted and not WRITERS[wanted].suffix:
        return wanted
    choices = (
        [wanted] if wanted else [form for form in Format if WRITERS[form].suffix == f".{form}"]
    )
    for form in choices:
        if WRITERS[form].suffix == suffix and not path.is_dir():
            return form
    suffixes = " or ".join(WRITERS[form].suffix for form in choices)
    raise InputError(f"{path}: name a file that ends in {suffixes}, or another output format.")


def written_paths(path: Path, form: Format) -> list[Path]:
    companions = {Format.LABEL_STUDIO: config_path, Format.DOCCANO: labels_path}
    return [path, companions[form](path)] if form in companions else [path]


def require_free(path: Path, form: Format, force: bool) -> None:
    """Refuse to overwrite output without `force`, since people correct these files in place."""
    for taken in written_paths(path, form):
        if taken.is_dir():
            others = [e.name for e in taken.iterdir() if e.suffix not in WRITERS[form].holds]
            if others:
                raise InputError(f"{taken}: it holds other files, such as {min(others)}.")
        elif taken.exists() and WRITERS[form].holds:
            raise InputError(f"{taken}: {form} is written to a folder, and this is a file.")
        is_filled = any(taken.iterdir()) if taken.is_dir() else taken.exists()
        if is_filled and not force:
            raise InputError(f"{taken}: it exists already. Name another, or pass --force.")


@contextmanager
def writing(path: Path, like: Path | None = None) -> Iterator[Output]:
    """Yield a temporary `Output`, which replaces `path` if the block does not raise."""
    with replacing(path) as partial:
        output = Output(partial, like=like)
        yield output
        for companion, text in output.companions.items():
            write_text(path.with_name(companion.name), text)


def describe_losses(lost: Counter[str], form: Format) -> str:
    counts = ", ".join(f"{count:,} {thing}" for thing, count in lost.most_common())
    return f"{form} cannot hold, and so lacks, {counts}." if lost else ""
