"""A term list from CSV, TSV or spaCy's pattern JSONL, or from a folder or archive of those."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from spacy.schemas import validate_token_pattern

from ..errors import InputError
from ..records.item import Item, find_key
from ..records.json_files import read_json_items
from ..records.sources import Source, list_sources
from .matching import Term

_TERM_KEYS = ("pattern", "term", "synonym", "phrase", "text", "name", "string", "entity")
_LABEL_KEYS = ("label", "type", "entity_type", "semantic_type", "category", "class", "tag")
_LONGEST_TERM = 1000
_HEADER = 'Give it the header "term,label".'
_QUOTES = "Look for a quotation mark that is not closed or doubled."

Row = tuple[str, list[str]]  # its place, and its cells


def read_terms(path: Path, encoding: str = "utf-8") -> list[Term]:
    terms = [term for source in list_sources([path], encoding) for term in _read_list(source)]
    if not terms:
        raise InputError(f"{path}: it has no terms.")
    return terms


def _read_list(source: Source) -> Iterator[Term]:
    if source.name.endswith((".json", ".jsonl")) or source.head().startswith('{"'):
        return map(_read_pattern, read_json_items(source))
    return _read_table(source)


def _read_pattern(item: Item) -> Term:
    label, pattern = (
        item.data.get(find_key(item.data, k) or "") for k in (_LABEL_KEYS, _TERM_KEYS)
    )
    if item.fault or not (label and isinstance(label, str) and pattern):
        raise item.error(item.fault or 'expected {"label": "DRUG", "pattern": "aspirin"}.')
    if not isinstance(pattern, str) and (faults := validate_token_pattern(pattern)):
        raise item.error(f"not a pattern for spaCy's Matcher: {faults[0]}")
    return Term(label, pattern)


def _read_table(source: Source) -> Iterator[Term]:
    rows = list(_read_rows(source))
    if not rows:
        return
    term, label, rows = _find_columns(source, rows)
    width = max(term, label or 0) + 1
    for name, cells in rows:
        if len(cells) < width or not cells[term]:
            raise source.error(f"expected a term and its label, and found {cells!r:.80}.", name)
        if len(cells[term]) > _LONGEST_TERM:
            raise source.error(f"a term may have {_LONGEST_TERM:,} characters at most.", name)
        named = Path(source.path.name.removesuffix(".gz")).stem if label is None else cells[label]
        if not named:
            raise source.error(f"the term {cells[term]!r:.80} has no label.", name)
        yield Term(named, cells[term])


def _read_rows(source: Source) -> Iterator[Row]:
    text, first = source.text(), source.head().partition("\n")[0]
    # Chemical names have commas, so only a file that says that it is CSV is cut at them.
    is_csv = source.name.endswith(".csv") and "\t" not in first
    delimiter = max(",;", key=first.count) if is_csv else "\t"
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=is_csv)
    line, width = 1, None
    try:
        for row in reader:
            name, line = f"line {line}", reader.line_num + 1
            if not any(cells := [cell.strip() for cell in row]):
                continue
            width = width or len(cells)
            if any(cells[width:]):
                cause = f"it has {len(cells)} cells, and the first row {width}. Quote the term."
                raise source.error(cause, name)
            if any("\n" in cell for cell in cells):
                raise source.error(f"a cell runs over several lines. {_QUOTES}", name)
            yield name, cells
    except csv.Error as error:
        raise source.error(f"not a table ({error}). {_QUOTES}", f"line {line}") from None


def _find_columns(source: Source, rows: list[Row]) -> tuple[int, int | None, list[Row]]:
    """Those of the term and the label, and the rows under any header."""
    first = rows[0][1]
    term, label = (find_key(first, keys) for keys in (_TERM_KEYS, _LABEL_KEYS))
    if term and label:
        return first.index(term), first.index(label), rows[1:]
    filled = [i for i in range(len(first)) if any(any(cells[i : i + 1]) for _, cells in rows)]
    if len(filled) == 1:
        return filled[0], None, rows[1:] if term else rows
    if len(filled) > 2 or term or label:
        raise source.error(f"cannot tell the columns of {first!r:.80} apart. {_HEADER}")
    # Labels repeat, and are often in capitals.
    columns = ({cell for _, cells in rows for cell in cells[i : i + 1]} for i in filled)
    left, right = ((len(values), not all(map(str.isupper, values))) for values in columns)
    if left == right:
        raise source.error(f"either column could hold the labels. {_HEADER}")
    return (filled[0], filled[1], rows) if right < left else (filled[1], filled[0], rows)
