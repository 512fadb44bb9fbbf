"""The texts of a collection, read as a stream, a file at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..data.formats.reading import describe_unknown
from ..data.formats.texts import choose_text_kinds, read_source_texts
from ..data.records.options import Options
from ..data.records.record import Record
from ..data.records.sources import ARCHIVE_SUFFIXES, Slice, Source, list_sources
from ..errors import InputError

ARCHIVE = "archive"
# Files that are read along with another file, and annotation tools' settings.
_COMPANION_ENDINGS = (".ann", ".knowtator.xml", ".sgm", ".conf", "typesystem.xml", ".report.json")


@dataclass(frozen=True)
class Collection:
    path: Path  # a file or a folder
    options: Options = field(default_factory=Options)

    def require_texts(self) -> None:
        if not self.path.exists():
            raise InputError(f"{self.path}: there is no such file or folder.")
        if next(self.files(), None) is None:
            sources = list_sources([self.path], self.options.encoding)
            raise InputError(describe_unknown(self.path, sources))

    def files(self, on_other: Callable[[Path], None] = lambda file: None) -> Iterator[Path]:
        """The readable files in name order, skipping hidden ones. Others go to `on_other`."""
        for file in _walk(self.path):
            if self.kind_of(file):
                yield file
            elif not file.name.lower().endswith(_COMPANION_ENDINGS):
                on_other(file)

    def kind_of(self, file: Path) -> str | None:
        if file.name.lower().endswith(ARCHIVE_SUFFIXES):
            return ARCHIVE
        return next(iter(choose_text_kinds(self.sources(Slice(file)), self.options).values()), None)

    def sources(self, part: Slice) -> list[Source]:
        return list_sources([part.file], self.options.encoding, self.path, part)

    def read(self, part: Slice) -> Iterator[Record]:
        """An archive member in an unknown format gives a skipped record."""
        return read_source_texts(self.sources(part), self.options)

    def records(self, on_other: Callable[[Path], None] = lambda file: None) -> Iterator[Record]:
        return (record for file in self.files(on_other) for record in self.read(Slice(file)))

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix() if file != self.path else file.name


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for name in sorted(entry.name for entry in path.iterdir()):
        if not name.startswith(".") and name != "__MACOSX":
            yield from _walk(path / name)
