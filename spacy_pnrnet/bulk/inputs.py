"""The records of a collection, read as a stream."""

import codecs
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError, import_extra

KINDS = {
    **dict.fromkeys((".txt", ".text", ".md", ""), "text"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    ".spacy": "spacy",
    ".parquet": "parquet",
}
# spaCy's limit of a million characters is under this in any encoding.
_MAX_TEXT_BYTES = 2**23


@dataclass(frozen=True)
class Collection:
    path: Path  # a file or a folder
    encoding: str = "utf-8"
    text_field: str = "text"

    def __post_init__(self) -> None:
        if not self.path.exists():
            raise InputError(f"{self.path}: there is no such file or folder.")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding}: there is no such encoding.") from None
        if next(self.files(), None) is None:
            suffixes = ", ".join(filter(None, KINDS))
            raise InputError(f"{self.path}: found nothing to tag. These are read: {suffixes}.")

    def files(self, on_other: Callable[[Path], None] = lambda file: None) -> Iterator[Path]:
        """The files that can be read, in order of name, and no hidden one."""
        for file in _walk(self.path):
            if kind_of(file):
                yield file
            else:
                on_other(file)

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix() if file != self.path else file.name


def kind_of(file: Path) -> str | None:
    return KINDS.get(file.suffix.lower())


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for name in sorted(entry.name for entry in path.iterdir()):
        if not name.startswith("."):
            yield from _walk(path / name)


class Slice(NamedTuple):
    """Consecutive records of one file: by default, all."""

    file: Path
    first: int = 0  # lines or rows before it
    size: int | None = None
    position: int = 0  # of its first line


@dataclass(frozen=True)
class Record:
    place: str  # its file, and where in it
    fields: dict[str, Any] = field(default_factory=dict)
    doc: bytes | None = None  # from a DocBin
    fault: str | None = None


def read_slice(collection: Collection, part: Slice) -> Iterator[Record]:
    readers = {"text": _read_text, "jsonl": _read_jsonl, "spacy": _read_docs, "parquet": _read_rows}
    return readers[str(kind_of(part.file))](collection, part)


def open_lines(collection: Collection, file: Path) -> TextIO:
    """Bytes that cannot be decoded become lone surrogates, and so spoil only their own line."""
    return file.open(encoding=collection.encoding, errors="surrogateescape")


def open_parquet(file: Path) -> Any:
    try:
        return import_extra("pyarrow.parquet", "ray").ParquetFile(file)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{file}: cannot be read as Parquet. {error}") from None


def _wrong_encoding(collection: Collection) -> str:
    return f"not {collection.encoding.upper()}. Save the file as UTF-8, or pass --encoding."


def _read_text(collection: Collection, part: Slice) -> Iterator[Record]:
    if part.file.stat().st_size > _MAX_TEXT_BYTES:
        yield Record(str(part.file), fault=f"it is over {_MAX_TEXT_BYTES:,} bytes. Divide it.")
        return
    try:
        text = part.file.read_bytes().decode(collection.encoding).removeprefix("\ufeff")
    except UnicodeError:
        yield Record(str(part.file), fault=_wrong_encoding(collection))
    else:
        fields = {"file": collection.name_of(part.file), collection.text_field: text}
        yield Record(str(part.file), fields)


def _read_jsonl(collection: Collection, part: Slice) -> Iterator[Record]:
    with open_lines(collection, part.file) as lines:
        lines.seek(part.position)
        for number, line in enumerate(lines, start=part.first + 1):
            if part.size is not None and number > part.first + part.size:
                return
            if content := line.removeprefix("\ufeff").strip():
                yield _parse(collection, f"{part.file}, line {number}", content)


def _parse(collection: Collection, place: str, line: str) -> Record:
    try:
        fields = json.loads(line.encode().decode())
    except UnicodeError:
        return Record(place, fault=_wrong_encoding(collection))
    except (ValueError, RecursionError) as error:
        return Record(place, fault=f"not JSON ({error}). Each line must hold one object.")
    if not isinstance(fields, dict):
        return Record(place, fault=f"expected an object, and found {line[:40]!r}.")
    return Record(place, fields)


def _read_docs(collection: Collection, part: Slice) -> Iterator[Record]:
    try:
        docs = DocBin(store_user_data=True).from_disk(part.file).get_docs(Vocab())
    except (ValueError, KeyError, TypeError, zlib.error) as error:
        raise InputError(f"{part.file}: cannot be read as a DocBin. {error}") from None
    for number, doc in enumerate(docs, start=1):
        fields = {**_fields_of(doc), collection.text_field: doc.text}
        yield Record(f"{part.file}, Doc {number}", fields, doc.to_bytes())


def _fields_of(doc: Doc) -> dict[str, Any]:
    """What JSON can hold of a Doc, apart from its tokens."""
    fields = {key: value for key, value in doc.user_data.items() if isinstance(key, str)}
    extensions = (key for key in doc.user_data if isinstance(key, tuple) and key[2:] == (None,) * 2)
    fields.update({key[1]: doc.user_data[key] for key in extensions})
    exported = doc.to_json()
    annotations = {key: exported[key] for key in ("ents", "cats", "spans") if exported.get(key)}
    return {**annotations, **fields}


def _read_rows(collection: Collection, part: Slice) -> Iterator[Record]:
    with open_parquet(part.file) as table:
        stop = table.metadata.num_rows if part.size is None else part.first + part.size
        row = 0
        for group in range(table.num_row_groups):
            if (end := row + table.metadata.row_group(group).num_rows) <= part.first:
                row = end
                continue
            for batch in table.iter_batches(256, row_groups=[group]):
                if row >= stop:
                    return
                skip = max(0, part.first - row)
                rows = batch[skip : stop - row].to_pylist()
                for number, fields in enumerate(rows, start=row + skip + 1):
                    yield Record(f"{part.file}, row {number}", fields)
                row += len(batch)
