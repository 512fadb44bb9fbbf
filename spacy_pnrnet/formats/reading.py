"""One reader for each format. A reader only yields records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import InputError
from .ace import read_ace
from .brat import read_brat
from .columns import read_columns
from .conllu import read_conllu
from .detect import detect_kind
from .docbin import read_docbin
from .ere import read_ere
from .genia import read_genia
from .inception import read_inception
from .json_files import JSON_READERS, read_json
from .lines import read_line_format
from .options import Options
from .record import Record
from .sources import Source, list_sources

# By kind of file. JSON is one kind with several formats, and so is GENIA's XML.
_READERS: dict[str, Callable[[Source, Options], Iterable[Record]]] = {
    "json": read_json,
    "brat": read_brat,
    "inception": read_inception,
    "docbin": read_docbin,
    "columns": read_columns,
    "conllu": read_conllu,
    "lines": read_line_format,
    "ace": read_ace,
    "ere": read_ere,
    "genia": read_genia,
}
_KIND_OF_FORMAT = {
    **dict.fromkeys(JSON_READERS, "json"),
    **{kind: kind for kind in _READERS if kind != "json"},
    "genia-tokens": "genia",
}
FORMATS = list(_KIND_OF_FORMAT)


def read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    """Every record in these files, folders and archives. An unread file yields a skipped one."""
    choices = f"Pass --format, one of {', '.join(FORMATS)}."
    if options.format not in (None, *FORMATS):
        raise InputError(f"{paths[0]}: unknown format {options.format!r}. {choices}")
    sources = list_sources(paths, options.encoding)
    kinds = _choose_kinds(sources, _KIND_OF_FORMAT.get(options.format or ""))
    if not kinds:
        if len(sources) == 1:
            sources[0].read()  # A wrong encoding is the likelier fault.
        raise InputError(f"{paths[0]}: unknown format, or no annotations. {choices}")
    if options.part and set(kinds.values()) != {"genia"}:
        raise InputError(f"{paths[0]}: only GENIA has parts to choose with --part.")

    first_kinds: dict[int, str] = {}
    for source, kind in kinds.items():
        for record in _READERS[kind](source, options):
            text = hash("".join(record.text.split()))
            if record.annotations and first_kinds.setdefault(text, kind) != kind:
                record = replace(record, skipped="the same text in a second format")
            yield record
    unread = partial(Record, name="the whole file", skipped="a file in no format that was read")
    yield from (unread(path=s.path) for s in sources if s not in kinds and not s.is_companion)


def _choose_kinds(sources: list[Source], wanted: str | None) -> dict[Source, str]:
    """A format that the user names is forced on a lone file, and picks among several."""
    if wanted and len(sources) == 1:
        return {sources[0]: wanted}
    detected = ((source, detect_kind(source)) for source in sources)
    return {source: kind for source, kind in detected if kind and wanted in (None, kind)}
