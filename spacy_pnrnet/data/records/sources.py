"""The files in an input, and their text. Archives are read in memory, and never unpacked."""

import codecs
import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from ...errors import InputError
from .record import WHOLE_FILE, RecordError

MAX_BYTES = 2**30  # of a file that is read whole, and of all that is unpacked from one input
MAX_LINES = 10_000_000  # of a file that is read whole
MAX_LINE_CHARACTERS = 2**27  # in a file that is streamed
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz")
_DIVIDE = "Divide it into smaller files."
BYTE_ORDER_MARK = "\ufeff"
# INCEpTION zips each annotator's files inside a project's zip.
_MAX_ARCHIVE_DEPTH = 2
_HEAD_CHARACTERS = 2**17
_BLOCK_BYTES = 2**20
# Each archive member counts as at least this, so that millions of empty ones exceed the limit.
_LEAST_MEMBER_BYTES = 2**7
_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError)

Opener = Callable[[], IO[bytes]]


class Slice(NamedTuple):
    """A range of consecutive records in one file. By default, the whole file."""

    file: Path
    first: int = 0  # lines or rows before it
    size: int | None = None
    position: int = 0  # where to seek to for its first line

    @property
    def stop(self) -> int | None:
        return None if self.size is None else self.first + self.size


@dataclass(eq=False)
class Source:
    path: Path  # for a file in an archive, the archive's path followed by the name inside it
    open_raw: Opener
    collection: "Collection"
    is_companion: bool = False  # whether another file's reader has asked for it
    size: int | None = None  # in bytes, set by `require_small`

    @property
    def name(self) -> str:
        """The file name in lower case, without any ".gz"."""
        return self.path.name.lower().removesuffix(".gz")

    @property
    def part(self) -> Slice:
        return self.collection.part or Slice(self.path)

    @property
    def relative_name(self) -> str:
        """The path relative to the folder or archive that the user named."""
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
        """Undecodable bytes become lone surrogates, so that only their own line fails."""
        with self.open() as binary:
            try:
                stream = _Lines(binary, self.collection.encoding, "surrogateescape", "")
                stream.source = self
                yield stream
            except UnicodeError:
                raise self.error(self.wrong_encoding) from None

    def load(self, limit: int | None = None) -> bytes:
        self.require_small(limit)
        with self.open() as binary:
            return binary.read()

    def require_small(self, limit: int | None = None) -> None:
        """Raise if the file is too big. Reads it in blocks, and stops as soon as it is."""
        if self.size is None:
            size = lines = 0
            with self.open() as binary:
                while block := binary.read(_BLOCK_BYTES):
                    _check_size(self.path, size := size + len(block), limit)
                    if isinstance(binary, gzip.GzipFile):
                        self.collection.count_unpacked(self.path, len(block))
                    if (lines := lines + max(map(block.count, b"\n\r"))) > MAX_LINES:
                        raise self.error(f"has over {MAX_LINES:,} lines. {_DIVIDE}")
            self.size = size
        _check_size(self.path, self.size, limit)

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
        """The lines with their numbers, without trailing whitespace."""
        return list(enumerate((line.rstrip() for line in re.split(r"\r*\n|\r", self.text())), 1))

    def blocks(self) -> list[list[tuple[int, str]]]:
        """The runs of `lines` between blank ones."""
        groups = groupby(self.lines(), key=lambda pair: bool(pair[1]))
        return [list(group) for filled, group in groups if filled]

    def xml(self, data: bytes | None = None) -> Element:
        """Parse untrusted XML: entity declarations are refused, and DTDs are not loaded."""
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
        """Find a file by name in this file's folder, or else anywhere in the input."""
        found = self.beside(name) or self.collection.by_name.get(name)
        if found is not None:
            found.is_companion = True
        return found


class _Lines(io.TextIOWrapper):
    source: Source

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(size if size >= 0 else MAX_LINE_CHARACTERS + 1)
        if len(line) > MAX_LINE_CHARACTERS:
            raise self.source.error(f"has a line of over {MAX_LINE_CHARACTERS:,} characters.")
        return line


def without_mark(text: str) -> str:
    return text.removeprefix(BYTE_ORDER_MARK)


@dataclass
class Collection:
    encoding: str
    roots: list[Path]
    part: Slice | None = None  # the records to read, if the input is a single file
    sources: dict[Path, Source] = field(default_factory=dict)
    unpacked: int = 0  # bytes, from all its archives and gzipped files

    @cached_property
    def by_name(self) -> dict[str, Source]:
        return {path.name: source for path, source in self.sources.items()}

    @cached_property
    def projects(self) -> set[Path]:
        """The folders that hold INCEpTION exports. Older versions number the manifest file."""
        return {p.parent for p in self.sources if re.fullmatch(r"exportedproject\d*\.json", p.name)}

    def count_unpacked(self, path: Path, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_BYTES:
            # Not a RecordError, since skipping one file would not make room.
            cause = f"unpacked, the input holds over {MAX_BYTES:,} bytes."
            raise InputError(f"{path}: {cause} {_DIVIDE}")

    def add(self, path: Path, open_raw: Opener, depth: int = 0) -> None:
        if not path.name.lower().endswith(ARCHIVE_SUFFIXES):
            self.sources[path] = Source(path, open_raw, self)
            if depth and path.suffix.lower() == ".gz":
                with suppress(RecordError):  # The file's reader will report the same error.
                    self.sources[path].require_small()
        elif depth == _MAX_ARCHIVE_DEPTH:
            raise InputError(f"{path}: archives are nested too deeply. Unpack it first.")
        else:
            with open_raw() as archive, _reading_archive(path):
                lister = self._list_zip if path.suffix.lower() == ".zip" else self._list_tar
                members = sorted(lister(path, archive), key=lambda member: member[0])
            for name, open_member in members:
                if not _is_hidden(Path(name)):
                    self.add(path / name.lstrip("/"), open_member, depth + 1)

    def _list_zip(self, path: Path, archive: IO[bytes]) -> Iterator[tuple[str, Opener]]:
        """Members are unpacked lazily, so their total size is checked before any is read."""
        _check_size(path, archive.seek(0, io.SEEK_END))
        archive.seek(0)
        zipped = zipfile.ZipFile(io.BytesIO(archive.read()))

        @cache
        def load(entry: zipfile.ZipInfo) -> bytes:
            with _reading_archive(path), zipped.open(entry) as file:
                return file.read(entry.file_size)

        for entry in zipped.infolist():
            self.count_unpacked(path, max(entry.file_size, _LEAST_MEMBER_BYTES))
            if not entry.is_dir():
                yield entry.filename, partial(lambda own: io.BytesIO(load(own)), entry)

    def _list_tar(self, path: Path, archive: IO[bytes]) -> Iterator[tuple[str, Opener]]:
        with tarfile.open(fileobj=archive) as tarred:
            for member in tarred:
                self.count_unpacked(path, max(member.size, tarfile.BLOCKSIZE))
                if member.isfile() and (file := tarred.extractfile(member)):
                    yield member.name, partial(io.BytesIO, file.read())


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


def _check_size(path: Path, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise RecordError(path, WHOLE_FILE, f"holds over {limit:,} bytes. {_DIVIDE}")


@contextmanager
def _reading_archive(path: Path) -> Iterator[None]:
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"{path}: cannot be read as an archive: {error}") from None
