"""Read annotated records from files, folders and archives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..records.item import Item, read_each
from ..records.json_files import read_json_items
from ..records.key_paths import follow
from ..records.keys import TEXT_KEYS, find_key
from ..records.options import Options
from ..records.record import Record, RecordError, bad_record
from ..records.sources import Source, list_sources
from .detect import detect_gold_kind
from .general.docbin import read_docbin
from .general.jsonl import SIMPLEST_SHAPE, list_layers, read_plain
from .general.mapped import read_mapped
from .general.parquet import read_parquet_gold
from .general.tables import read_table_items
from .research.bioc import read_bioc
from .research.genia import read_genia
from .research.ldc import read_ace, read_ere
from .research.pubtator import read_pubtator
from .tokens.columns import read_columns
from .tokens.conllu import read_conllu
from .tokens.lines import read_line_format
from .tokens.token_json import is_token_json, read_token_json
from .tools.brat import read_brat
from .tools.doccano import is_doccano, read_doccano
from .tools.inception import read_inception
from .tools.knowtator import read_knowtator
from .tools.label_studio import is_label_studio, read_label_studio
from .tools.mae import read_mae
from .tools.medcat import is_medcat, read_medcat
from .tools.prodigy import is_prodigy, read_prodigy
from .tools.webanno import read_webanno

UNREAD = "a file in no format that was read"
ITEMS_TO_FIND_TEXT = 10
# spaCy's limit of a million characters is under this in any encoding.
_MAX_TEXT_BYTES = 2**23


def _read_text(source: Source, options: Options) -> Iterator[Record]:
    key, text = options.text_field or "text", source.text(_MAX_TEXT_BYTES)
    yield Record(path=source.path, text=text, text_key=key, fields={"file": source.relative_name})


# JSON, tables and Parquet are first read as items (objects or rows), in any of the shapes below.
ITEM_READERS: dict[str, Callable[[Source, Options], Iterator[Item]]] = {
    "json": lambda source, _: read_json_items(source),
    "table": read_table_items,
    "parquet": read_parquet_gold,
}
# A shape is the layout of an item's keys. The tests run in this order.
_SHAPES: dict[str, Callable[[Item], object]] = {
    "prodigy": is_prodigy,
    "label-studio": is_label_studio,
    "token-json": lambda item: "spans" not in item.data and is_token_json(item),
    "medcat": is_medcat,
    "doccano": is_doccano,
    "jsonl": lambda item: "spans" in item.data or list_layers(item),
}
_SHAPE_READERS = {
    "prodigy": read_prodigy,
    "label-studio": read_label_studio,
    "medcat": read_medcat,
    "doccano": read_doccano,
    "jsonl": read_plain,
}
READERS: dict[str, Callable[[Source, Options], Iterable[Record]]] = {
    "brat": read_brat,
    "inception": read_inception,
    "webanno": read_webanno,
    "docbin": read_docbin,
    "columns": read_columns,
    "conllu": read_conllu,
    "lines": read_line_format,
    "pubtator": read_pubtator,
    "bioc": read_bioc,
    "knowtator": read_knowtator,
    "mae": read_mae,
    "ace": read_ace,
    "ere": read_ere,
    "genia": read_genia,
    "text": _read_text,
}
_KIND_OF_FORMAT = {
    **dict.fromkeys(_SHAPES, "json"),
    **{kind: kind for kind in (*READERS, "parquet")},
    "csv": "table",
    "genia-tokens": "genia",
}
FORMATS = list(_KIND_OF_FORMAT)


def read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    """Yield every record in these paths. A file in no known format yields a skipped record."""
    sources = list_sources(paths, options.encoding)
    kinds = choose_kinds(sources, options, detect_gold_kind)
    if not kinds:
        raise InputError(describe_unknown(paths[0], sources))
    if options.part and set(kinds.values()) != {"genia"}:
        raise InputError(f"{paths[0]}: only GENIA has parts to choose with --part.")
    first_kinds: dict[int, str] = {}
    for source, kind in kinds.items():
        for record in _read_source(source, kind, options):
            text = hash("".join(record.text.split()))
            if record.annotations and first_kinds.setdefault(text, kind) != kind:
                record = replace(record, skipped="the same text in a second format")
            yield record
    yield from list_unread(sources, kinds)


def choose_kinds(
    sources: list[Source], options: Options, detect: Callable[[Source, Options], str | None]
) -> dict[Source, str]:
    """Detect each file's format. --format overrides it for one file, and filters a folder."""
    if options.format not in (None, *FORMATS):
        raise InputError(f"Unknown format {options.format!r}. Choose one of {', '.join(FORMATS)}.")
    wanted = _KIND_OF_FORMAT.get(options.format or "")
    kinds = {}
    for source in sources:
        try:
            kind = detect(source, options)
        except RecordError:
            kind = "text"  # the text reader will hit the same error and report it
        fits = wanted in (None, kind) or (wanted == "json" and kind in ITEM_READERS)
        if kind and fits:
            kinds[source] = kind
        elif wanted and (source.collection.roots == [source.path] or (wanted == "text" and kind)):
            kinds[source] = wanted
    return kinds


def describe_unknown(path: Path, sources: list[Source]) -> str:
    if len(sources) == 1:
        sources[0].read()  # A wrong encoding is the likelier fault.
        found = f"It begins {sources[0].head()[:80]!r}"
    else:
        found = f"It holds {', '.join(s.path.name for s in sources[:5]) or 'no files'}"
    return (
        f"{path}: unknown format, or no annotations. {found}. The simplest that is read has a "
        f"line for each text: {SIMPLEST_SHAPE}. --format names one of {', '.join(FORMATS)}. "
        "Plain text trains only with --terms or --teacher."
    )


def list_unread(sources: list[Source], kinds: dict[Source, str]) -> Iterator[Record]:
    unread = (source for source in sources if source not in kinds and not source.is_companion)
    return (Record(path=source.path, skipped=UNREAD) for source in unread)


def _read_source(source: Source, kind: str, options: Options) -> Iterator[Record]:
    try:
        if kind in READERS:
            yield from READERS[kind](source, options)
            return
        source.require_small()
        if items := list(ITEM_READERS[kind](source, options)):
            yield from read_items(items, options)
        else:
            yield Record(path=source.path, skipped="an empty file")
    except RecordError as error:
        yield bad_record(error)


def read_items(items: list[Item], options: Options) -> Iterable[Record]:
    """Choose one shape for the whole file, since an item with no spans may not reveal it."""
    whole = [item for item in items if not item.fault]
    shape = options.format if options.format in _SHAPES else _find_shape(items)
    # A plain key for the text or the id is no new layout, and any shape's reader takes it.
    if any(name not in ("text", "id") or "." in path for name, path in options.mapping.items()):
        if shape == "prodigy":
            raise items[0].error(
                "--fields would ignore Prodigy's answers. Drop it, or add --format jsonl."
            )
        path = options.mapping.get("spans")
        if path and whole and not any(any(follow(item.data, path)) for item in whole):
            raise whole[0].misfit(f'no record has "{path}", which --fields names.')
        return read_each(items, read_mapped, with_text_key(items, options))
    if shape == "token-json":
        return read_token_json(items, options)
    if shape is None and whole and not (options.layer and options.layer in whole[0].data):
        raise whole[0].misfit(f"no known format fits it. The simplest is {SIMPLEST_SHAPE}.")
    options = options if shape == "label-studio" else with_text_key(items, options)
    return read_each(items, _SHAPE_READERS[shape or "jsonl"], options)


def with_text_key(items: list[Item], options: Options) -> Options:
    """Choose one text key per file, so an item with no text is not read from another field."""
    keys = {item.text_key(options) for item in items[:ITEMS_TO_FIND_TEXT]}
    return replace(options, text_field=options.text_field or find_key(keys, TEXT_KEYS))


def _find_shape(items: list[Item]) -> str | None:
    return next((name for name, has_shape in _SHAPES.items() if any(map(has_shape, items))), None)
