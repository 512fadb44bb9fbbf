"""The files in an input, and their text. Archives are read in memory, and never unpacked."""

import codecs
import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from ..errors import InputError
from .record import WHOLE_FILE, RecordError

MAX_BYTES = 2**30  # of a file that is read whole, and of all that an archive holds
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz")
BYTE_ORDER_MARK = "\ufeff"
# INCEpTION zips each annotator's files inside a project's zip.
_MAX_ARCHIVE_DEPTH = 2
_HEAD_CHARACTERS = 2**17


class Slice(NamedTuple):
    """Consecutive records of one file: by default, all."""

    file: Path
    first: int = 0  # lines or rows before it
    size: int | None = None
    position: int = 0  # of its first line

    @property
    def stop(self) -> int | None:
        return None if self.size is None else self.first + self.size


@dataclass(eq=False)
class Source:
    path: Path  # a member's is the archive's, and then its name there
    open_raw: Callable[[], IO[bytes]]
    collection: "Collection"
    is_companion: bool = False  # whether another file's reader has asked for it

    @property
    def name(self) -> str:
        """In lower case, and as it would be if it were not gzipped."""
        return self.path.name.lower().removesuffix(".gz")

    @property
    def part(self) -> Slice:
        return self.collection.part or Slice(self.path)

    @property
    def relative_name(self) -> str:
        """From the folder or archive that the user named."""
        roots = (root for root in self.collection.roots if root in self.path.parents)
        return self.path.relative_to(next(roots, self.path.parent)).as_posix()

    def error(self, cause: str, name: str = WHOLE_FILE) -> RecordError:
        return RecordError(self.path, name, cause)

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self.open_raw() as raw:
            try:
                yield gzip.GzipFile(fileobj=raw) if self.path.suffix.lower() == ".gz" else raw
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise self.error(f"cannot be read as gzip: {error}") from None

    @contextmanager
    def stream(self) -> Iterator[TextIO]:
        """Bytes that cannot be decoded become lone surrogates, and so spoil only their own line."""
        with self.open() as binary:
            try:
                yield io.TextIOWrapper(binary, self.collection.encoding, "surrogateescape", "")
            except UnicodeError:
                raise self.error(self.wrong_encoding) from None

    def load(self, limit: int | None = None) -> bytes:
        with self.open() as binary:
            _check_size(self.path, _size(binary), limit)
            return binary.read()

    def read(self, limit: int | None = None) -> str:
        """The text as it is, with any byte-order mark and carriage returns."""
        try:
            return self.load(limit).decode(self.collection.encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self.error(self.wrong_encoding, f"line {line}") from None

    def text(self, limit: int | None = None) -> str:
        return without_mark(self.read(limit))

    def head(self) -> str:
        with self.stream() as stream:
            return without_mark(stream.read(_HEAD_CHARACTERS)).lstrip()

    @property
    def wrong_encoding(self) -> str:
        encoding = self.collection.encoding.upper()
        return f"not {encoding}. Save the file as UTF-8, or pass --encoding."

    def lines(self) -> list[tuple[int, str]]:
        """Numbered, and without the whitespace at their ends."""
        return list(enumerate((line.rstrip() for line in re.split(r"\r*\n|\r", self.text())), 1))

    def xml(self, data: bytes | None = None) -> Element:
        """Entities are refused, and DTDs are not read."""
        try:
            return ElementTree.fromstring((data or self.load()).lstrip())
        except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
            raise self.error(f"cannot be read as XML: {error}") from None

    def beside(self, name: str, folder: Path | None = None) -> "Source | None":
        folder = folder or self.path.parent
        for path in (folder / name, folder / f"{name}.gz"):
            found = self.collection.sources.get(path)
            if found is None and path.is_file():
                found = Source(path, partial(_open, path), self.collection)
            if found is not None:
                found.is_companion = True
                return found
        return None

    def anywhere(self, name: str) -> "Source | None":
        """The file of this name beside it, or else anywhere in the input."""
        found = self.beside(name) or self.collection.by_name.get(name)
        if found is not None:
            found.is_companion = True
        return found


def without_mark(text: str) -> str:
    return text.removeprefix(BYTE_ORDER_MARK)


@dataclass
class Collection:
    encoding: str
    roots: list[Path]
    part: Slice | None = None  # of a lone file
    sources: dict[Path, Source] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, Source]:
        return {path.name: source for path, source in self.sources.items()}

    @cached_property
    def projects(self) -> set[Path]:
        """The folders that are INCEpTION's exports. Older versions number the manifest."""
        return {p.parent for p in self.sources if re.fullmatch(r"exportedproject\d*\.json", p.name)}

    def add(self, path: Path, open_raw: Callable[[], IO[bytes]], depth: int = 0) -> None:
        if not path.name.lower().endswith(ARCHIVE_SUFFIXES):
            self.sources[path] = Source(path, open_raw, self)
        elif depth == _MAX_ARCHIVE_DEPTH:
            raise InputError(f"{path}: archives are nested too deeply. Unpack it first.")
        else:
            with open_raw() as archive:
                members = sorted(_unpack(path, archive))
            for name, data in members:
                if not _is_hidden(Path(name)):
                    self.add(path / name.lstrip("/"), partial(io.BytesIO, data), depth + 1)


def list_sources(
    paths: Iterable[Path], encoding: str, root: Path | None = None, part: Slice | None = None
) -> list[Source]:
    """Every file in these files, folders and archives, except hidden ones."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding}: there is no such encoding.") from None
    paths = list(paths)
    collection = Collection(encoding, [root] if root else paths, part)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: there is no such file or folder.")
        for file in list_files(path):
            collection.add(file, partial(_open, file))
    return list(collection.sources.values())


def list_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if not _is_hidden(file.relative_to(path)))
    return sorted(file for file in files if file.is_file())


def _is_hidden(path: Path) -> bool:
    return any(part == "__MACOSX" or re.match(r"\.[^.]", part) for part in path.parts)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _size(binary: IO[bytes]) -> int:
    """A gzipped file is unpacked to find this, and no further than the limit."""
    is_packed = isinstance(binary, gzip.GzipFile)
    size = binary.seek(MAX_BYTES + 1) if is_packed else binary.seek(0, io.SEEK_END)
    binary.seek(0)
    return size


def require_small(source: Source) -> None:
    with source.open() as binary:
        _check_size(source.path, _size(binary))


def _check_size(path: Path, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        cause = f"holds over {limit:,} bytes. Divide it into smaller files."
        raise RecordError(path, WHOLE_FILE, cause)


def _unpack(path: Path, archive: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
                _check_size(path, sum(entry.file_size for entry in entries))
                yield from ((entry.filename, zipped.read(entry)) for entry in entries)
            return
        size = 0
        with tarfile.open(fileobj=archive) as tarred:
            for member in tarred:
                size += member.size
                _check_size(path, size)
                if member.isfile() and (file := tarred.extractfile(member)):
                    yield member.name, file.read()
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as an archive: {error}") from None
