"""Term lists and ontologies, from files, folders and archives."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from spacy.schemas import validate_token_pattern

from ...data.records.item import Item, find_key
from ...data.records.json_files import read_json_items
from ...data.records.sources import Source, list_sources
from ...errors import InputError
from ..matching import Term
from .columns import ID_KEYS, LABEL_KEYS, SYNONYM_KEY, TERM_KEYS, GivenColumns
from .obo import is_obo, read_obo
from .tables import read_table, read_workbook

# Files in a folder that are not term lists. lists.def is GATE's index of its lists.
_NO_LIST = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|changelog|citation)(\.\w+)?|~\$.*"
    r"|.*\.(md|rst|pdf|html?|docx?|png|jpg|py|sh|def)"
)
_OTHER_FORMATS = (".owl", ".rdf", ".ttl", ".xml", ".xls", ".ods")
_NEED_A_MODEL = {
    "LEMMA",
    "POS",
    "TAG",
    "DEP",
    "MORPH",
    "ENT_TYPE",
    "ENT_IOB",
    "ENT_ID",
    "ENT_KB_ID",
}


def read_terms(
    lists: Sequence[str | Path],
    *,
    encoding: str = "utf-8",
    columns: str | None = None,
    needs_label: bool = True,
) -> list[Term]:
    """A Term for each name and each synonym.

    lists: Each is FILE or LABEL=FILE. A term with no label takes the file's name as its label.
    columns: --term-columns, for tables whose header does not identify the columns.
    needs_label: If false, a term with no label gets "" instead.
    """
    given = GivenColumns.parse(columns) if columns else None
    terms: list[Term] = []
    for label, path in map(_split_entry, lists):
        before = len(terms)
        for source in list_sources([path], encoding):
            if source.path == path or not _NO_LIST.fullmatch(source.name):
                own = Path(source.path.name.removesuffix(".gz")).stem if needs_label else ""
                found = _read_list(source, given, needs_label and not label)
                terms += (Term(label or term.label or own, *term[1:]) for term in found)
        if len(terms) == before:
            raise InputError(f"{path}: it has no terms.")
    return terms


def list_paths(lists: Sequence[str | Path]) -> list[Path]:
    return [path for _, path in map(_split_entry, lists)]


def named_labels(lists: Sequence[str | Path]) -> set[str]:
    """The labels given as LABEL=FILE."""
    return {label for label, _ in map(_split_entry, lists) if label}


def _split_entry(entry: str | Path) -> tuple[str, Path]:
    label, sign, file = str(entry).partition("=")
    if label and sign and file and not Path(entry).exists():
        return label, Path(file).expanduser()
    return "", Path(entry)


def _read_list(source: Source, given: GivenColumns | None, needs_label: bool) -> Iterator[Term]:
    if source.name.endswith(_OTHER_FORMATS):
        raise source.error("a term list may be text, CSV, TSV, .xlsx, JSON or OBO. Export it so.")
    if source.name.endswith(".xlsx"):
        return read_workbook(source, given, needs_label)
    if is_obo(source):
        return read_obo(source)
    if source.name.endswith(".json") and (texts := _read_strings(source)):
        return (Term("", text) for text in texts if text)
    if source.name.endswith((".json", ".jsonl")) or source.head().startswith('{"'):
        source.require_small()
        items = read_json_items(source)
        return (term for item in items for term in _read_object(item, needs_label))
    return read_table(source, given, needs_label)


def _read_strings(source: Source) -> list[str]:
    """The file's strings if it is one JSON list of strings, or else an empty list."""
    try:
        value = json.loads(source.text()) if re.match(r'\[\s*"', source.head()) else None
    except (json.JSONDecodeError, RecursionError):
        return []
    return value if _is_strings(value) else []


def _read_object(item: Item, needs_label: bool) -> Iterator[Term]:
    """Read a spaCy pattern, a concept with its synonyms, or lists of terms by label."""
    data = item.data
    label, pattern, kb_id = (
        data.get(find_key(data, keys) or "") for keys in (LABEL_KEYS, TERM_KEYS, ID_KEYS)
    )
    if data and all(map(_is_strings, data.values())):
        yield from (Term(key, text) for key, texts in data.items() for text in texts if text)
        return
    if not pattern or not isinstance(label, str | None) or (needs_label and not (label or kb_id)):
        raise item.error(item.fault or 'expected {"label": "DRUG", "pattern": "aspirin"}.')
    if not isinstance(pattern, str):
        _check_token_pattern(item, pattern)
    kb_id = None if kb_id in (None, "") else str(kb_id)
    name = pattern if kb_id and isinstance(pattern, str) else None
    yield Term(label or "", pattern, kb_id, name)
    for key in filter(SYNONYM_KEY.fullmatch, data):
        synonyms = data[key].split("|") if isinstance(data[key], str) else data[key] or []
        if not _is_strings(synonyms):
            raise item.error(f'"{key}" must be a list of strings.')
        yield from (Term(label or "", text, kb_id, name) for text in synonyms if text)


def _is_strings(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _check_token_pattern(item: Item, pattern: Any) -> None:
    if faults := validate_token_pattern(pattern):
        raise item.error(f"not a pattern for spaCy's Matcher: {faults[0]}")
    used = {key.upper() for token in pattern for key in token}
    if lacking := sorted(used & {*_NEED_A_MODEL, "_"}):
        raise item.error(
            f"a pattern may use only what the tokenizer gives, such as LOWER, and not {lacking[0]}."
            ' A plain phrase, such as "pattern": "headache", matches its inflections.'
        )
