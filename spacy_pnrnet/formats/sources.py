"""The files in an input. Archives are read in memory, so nothing is unpacked anywhere."""

import codecs
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from ..errors import InputError
from .record import RecordError

MAX_BYTES = 2**30  # of one file, and of all that an archive holds
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz")
# INCEpTION zips each annotator's files inside a project's zip.
_MAX_ARCHIVE_DEPTH = 2


@dataclass(eq=False)
class Source:
    path: Path  # a member's is the archive's, and then its name there
    load: Callable[[], bytes]
    collection: "Collection"
    is_companion: bool = False  # whether another file's reader has asked for it

    @property
    def name(self) -> str:
        return self.path.name.lower()

    def read(self) -> str:
        """The text as it is, with any byte-order mark and carriage returns."""
        encoding = self.collection.encoding
        try:
            return self.load().decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = f"not {encoding.upper()}. Save the file as UTF-8, or pass --encoding."
            raise RecordError(self.path, f"line {line}", cause) from None

    def text(self) -> str:
        return self.read().removeprefix("\ufeff")

    def lines(self) -> list[tuple[int, str]]:
        """Numbered, and without the whitespace at their ends."""
        return list(enumerate((line.rstrip() for line in re.split(r"\r*\n|\r", self.text())), 1))

    def xml(self) -> Element:
        """Entities are refused, and DTDs are not read."""
        try:
            return ElementTree.fromstring(self.load().lstrip())
        except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
            raise InputError(f"{self.path}: cannot be read as XML: {error}") from None

    def beside(self, name: str) -> "Source | None":
        path = self.path.parent / name
        found = self.collection.sources.get(path)
        if found is None and path.is_file():
            found = Source(path, partial(_load, path), self.collection)
        if found is not None:
            found.is_companion = True
        return found

    def anywhere(self, name: str) -> "Source | None":
        """The file of this name beside it, or else anywhere in the input."""
        found = self.beside(name) or self.collection.by_name.get(name)
        if found is not None:
            found.is_companion = True
        return found


@dataclass
class Collection:
    encoding: str
    sources: dict[Path, Source] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, Source]:
        return {path.name: source for path, source in self.sources.items()}

    def add(self, path: Path, load: Callable[[], bytes], depth: int = 0) -> None:
        if not path.name.lower().endswith(_ARCHIVE_SUFFIXES):
            self.sources[path] = Source(path, load, self)
        elif depth == _MAX_ARCHIVE_DEPTH:
            raise InputError(f"{path}: archives are nested too deeply. Unpack it first.")
        else:
            for name, data in sorted(_unpack(path, load())):
                if not _is_hidden(Path(name)):
                    self.add(path / name.lstrip("/"), partial(bytes, data), depth + 1)


def list_sources(paths: Iterable[Path], encoding: str) -> list[Source]:
    """Every file in these files, folders and archives, except hidden ones."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding}: there is no such encoding.") from None
    collection = Collection(encoding)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        for file in list_files(path):
            collection.add(file, partial(_load, file))
    return list(collection.sources.values())


def list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if not _is_hidden(file.relative_to(path)))
    return sorted(file for file in files if file.is_file())


def _is_hidden(path: Path) -> bool:
    return any(part == "__MACOSX" or re.match(r"\.[^.]", part) for part in path.parts)


def _load(path: Path) -> bytes:
    _check_size(path, path.stat().st_size)
    return path.read_bytes()


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: holds over {MAX_BYTES:,} bytes. Divide it into smaller files.")


def _unpack(path: Path, data: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
                _check_size(path, sum(entry.file_size for entry in entries))
                yield from ((entry.filename, zipped.read(entry)) for entry in entries)
            return
        size = 0
        with tarfile.open(fileobj=io.BytesIO(data)) as tarred:
            for member in tarred:
                size += member.size
                _check_size(path, size)
                if member.isfile() and (file := tarred.extractfile(member)):
                    yield member.name, file.read()
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as an archive: {error}") from None
