"""Term lists and ontologies, from files, folders and archives."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from spacy.schemas import validate_token_pattern

from ...data.records.item import Item, find_key
from ...data.records.json_files import read_json_items
from ...data.records.sources import Source, list_sources
from ...errors import InputError
from ..matching import Term
from .columns import ID_KEYS, LABEL_KEYS, SYNONYM_KEY, TERM_KEYS, GivenColumns
from .delimited import read_table
from .ids import NumberedIds
from .list_file import ListFile, mark_acronyms
from .obo import read_obo
from .workbooks import read_workbook

# Files in a folder that are not term lists. lists.def is GATE's index of its lists.
_NO_LIST = re.compile(
    r"(read_?me|licen[cs]e|copying|notice|changelog|citation)(\.\w+)?|~\$.*"
    r"|.*\.(md|rst|pdf|html?|docx?|png|jpg|py|sh|def)"
)
_OTHER_FORMATS = (".owl", ".rdf", ".ttl", ".xml", ".xls", ".ods")
_NEED_A_MODEL = re.compile(r"LEMMA|POS|TAG|DEP|MORPH|ENT_\w+|_")
_SHOWN = 3


def read_terms(
    lists: Sequence[str | Path],
    *,
    encoding: str = "utf-8",
    columns: str | None = None,
    needs_label: bool = True,
    related_synonyms: bool = False,
) -> list[Term]:
    """A Term for each name and each synonym. Prints samples of each list, and what it left out.

    lists: Each is FILE or LABEL=FILE. A term with no label takes the file's name as its label.
    columns: --term-columns, for tables whose header does not identify the columns.
    needs_label: If false, a term with no label gets "" instead.
    related_synonyms: Whether to read OBO's RELATED synonyms as well as its EXACT ones.
    """
    given = GivenColumns.parse(columns) if columns else None
    terms: list[Term] = []
    ids = NumberedIds()
    for label, path in map(_split_entry, lists):
        before, left_out = len(terms), Counter[str]()
        for source in list_sources([path], encoding):
            if source.path != path and _NO_LIST.fullmatch(source.name):
                left_out["files that are not lists"] += 1
                continue
            own = Path(source.path.name.removesuffix(".gz")).stem if needs_label else ""
            file = ListFile(source, given, needs_label and not label, left_out)
            for place, found in _read_parts(file, related_synonyms):
                ids.add(found, place)
                terms += mark_acronyms([Term(label or t.label or own, *t[1:]) for t in found])
        if len(terms) == before:
            raise InputError(f"{path}: it has no terms.{_describe_loss(left_out)}")
        print(f"{path}: {_describe(terms[before:])}{_describe_loss(left_out)}")
    return terms


def _describe(terms: Sequence[Term]) -> str:
    shown = [
        f"{term.pattern!r:.60} ({', '.join(filter(None, (term.label, term.kb_id))) or 'no id'})"
        for term in terms[:: max(1, len(terms) // _SHOWN)][:_SHOWN]
    ]
    return f"{len(terms):,} terms, such as {', '.join(shown)}"


def _describe_loss(left_out: Counter[str]) -> str:
    return "".join(f"\n  Left out {why}: {n:,}" for why, n in (+left_out).most_common())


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


def _read_parts(file: ListFile, related: bool) -> Iterable[tuple[str, list[Term]]]:
    """The place and the terms of each sheet, or of the whole file."""
    source, terms = file.source, read_table(file)
    if source.name.endswith(_OTHER_FORMATS):
        raise source.error("a term list may be text, CSV, TSV, .xlsx, JSON or OBO. Export it so.")
    if source.name.endswith(".xlsx"):
        return read_workbook(file)
    if source.name.endswith(".obo") or source.head().startswith("format-version:"):
        terms = read_obo(file, related)
    elif source.name.endswith(".json") and (texts := _read_strings(source)):
        terms = file.terms("", texts)
    elif source.name.endswith((".json", ".jsonl")) or source.head().startswith('{"'):
        source.require_small()
        terms = (term for item in read_json_items(source) for term in _read_object(file, item))
    return [(str(source.path), list(terms))]


def _read_strings(source: Source) -> list[str]:
    """The file's strings if it is one JSON list of strings, or else an empty list."""
    try:
        value = json.loads(source.text()) if re.match(r'\[\s*"', source.head()) else None
    except (json.JSONDecodeError, RecursionError):
        return []
    return value if _is_strings(value) else []


def _read_object(file: ListFile, item: Item) -> Iterator[Term]:
    """Read a spaCy pattern, a concept with its synonyms, or lists of terms by label."""
    data = item.data
    if data and all(map(_is_strings, data.values())):
        yield from (t for key in data for t in file.terms(key, data[key], None, item.name))
        return
    read = [find_key(data, keys) or "" for keys in (LABEL_KEYS, TERM_KEYS, ID_KEYS)]
    label, pattern, kb_id = map(data.get, read)
    is_unlabelled = file.needs_label and not (label or kb_id)
    if not pattern or not isinstance(label, str | None) or is_unlabelled:
        raise item.error(item.fault or 'expected {"label": "DRUG", "pattern": "aspirin"}.')
    if not isinstance(pattern, str):
        _check_token_pattern(item, pattern)
    names = [pattern]
    for key, value in data.items():
        if SYNONYM_KEY.fullmatch(key):
            if not _is_strings(more := value.split("|") if isinstance(value, str) else value or []):
                raise item.error(f'"{key}" must be a list of strings.')
            names += more
        elif key not in read:
            file.left_out[f"values of the unread key {key!r}"] += 1
    yield from file.terms(label or "", names, kb_id, item.name)


def _is_strings(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _check_token_pattern(item: Item, pattern: Any) -> None:
    if faults := validate_token_pattern(pattern):
        raise item.error(f"not a pattern for spaCy's Matcher: {faults[0]}")
    used = {key.upper() for token in pattern for key in token}
    if lacking := sorted(filter(_NEED_A_MODEL.fullmatch, used)):
        raise item.error(
            f"a pattern may use only what the tokenizer gives, such as LOWER, and not {lacking[0]}."
            ' A plain phrase, such as "pattern": "headache", matches its inflections.'
        )
