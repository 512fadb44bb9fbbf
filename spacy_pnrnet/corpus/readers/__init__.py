"""One reader for each format."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ...errors import InputError
from ..record import Record
from .columns import read_columns
from .conllu import read_conllu
from .genia import read_genia
from .jsonl import read_jsonl

READERS: dict[str, Callable[..., Iterable[Record]]] = {
    "jsonl": read_jsonl,
    "columns": read_columns,
    "conllu": read_conllu,
    "genia": partial(read_genia, own_tokens=False),
    "genia-tokens": partial(read_genia, own_tokens=True),
}
_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl",
    ".tsv": "columns",
    ".conllu": "conllu",
    ".xml": "genia",
    ".tgz": "genia",
}


def read(path: Path, format_name: str | None = None, part: str | None = None) -> Iterable[Record]:
    """`part` picks train, dev or test from a file that holds all three."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    format_name = format_name or _FORMAT_OF_SUFFIX.get(path.suffix.lower())
    if format_name not in READERS:
        raise InputError(f"{path}: unknown format. Pass --format, one of {', '.join(READERS)}.")
    if part is None:
        return READERS[format_name](path)
    if not format_name.startswith("genia"):
        raise InputError(f"{path}: only GENIA has parts to choose with --part.")
    return READERS[format_name](path, part=part)
