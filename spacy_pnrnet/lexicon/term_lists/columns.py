"""Which column of a term list is which: from its header, from --term-columns, or by asking."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...data.records.item import find_key
from ...data.records.sources import Source
from ...errors import InputError

# The usual names, likeliest first.
NAME_KEYS = ("preferred_name", "preferred_label", "preferred_term", "pref_label", "name")
TERM_KEYS = ("pattern", "term", "phrase", "text", *NAME_KEYS, "string", "entity")
LABEL_KEYS = ("label", "type", "entity_type", "semantic_type", "category", "class", "tag")
ID_KEYS = ("kb_id", "concept_id", "class_id", "term_id", "cui", "id", "identifier", "code")
SYNONYM_KEY = re.compile(r"(?i)((exact[ _]?)?synonyms?|alias(es)?|abbreviations?)[ _]?\d*")

_ROLES = {"name": "term", "synonym": "synonyms", "": "-"}
_CODE = re.compile(r"[A-Za-z]+[:_]?[A-Z]?\d{3,}")
_WORDS = re.compile(r"[^\W\d_]{2}\D*")
_MOST_LABELS, _MOST_TITLE_ROWS, _SHOWN = 50, 10, 4


class Row(NamedTuple):
    place: str
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Columns(NamedTuple):
    term: int
    label: int | None = None
    id: int | None = None
    synonyms: tuple[int, ...] = ()
    name: int | None = None  # the preferred name, if it has a separate column
    first_row: int = 0  # the first row after any title and header


class GivenColumns(NamedTuple):
    """--term-columns: a role for each column in order, or roles with their headings."""

    roles: list[str]
    headings: list[str]

    @classmethod
    def parse(cls, option: str) -> "GivenColumns":
        parts = [part.partition("=") for part in option.split(",")]
        roles = [_ROLES.get(role.strip().lower(), role.strip().lower()) for role, _, _ in parts]
        headings = [heading.strip() for _, _, heading in parts if heading.strip()]
        if (
            not set(roles) <= {"term", "synonyms", "label", "id", "-"}
            or roles.count("term") != 1
            or max(roles.count("label"), roles.count("id")) > 1
            or len(headings) not in (0, len(roles))
        ):
            raise InputError(
                f"--term-columns {option}: name each column as term, synonyms, label, id or -, as "
                "in id,term,-,label, or each by its heading, as in term=Begriff,label=Kategorie. "
                "Exactly one is the term."
            )
        return cls(roles, headings)

    def at(self, places: Sequence[int], first_row: int) -> Columns:
        place = dict(zip(self.roles, places, strict=True))
        synonyms = (i for role, i in zip(self.roles, places, strict=True) if role == "synonyms")
        return Columns(
            place["term"], place.get("label"), place.get("id"), tuple(synonyms), None, first_row
        )


def find_columns(
    source: Source, rows: Sequence[Row], given: GivenColumns | None, needs_label: bool
) -> Columns:
    """With `needs_label`, a header is not accepted if it would skip a likely column of labels."""
    if given and given.headings:
        for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            if set(given.headings) <= set(row.cells):
                return given.at([row.cells.index(name) for name in given.headings], number + 1)
    start = _find_header(rows)
    if start is not None and (named := _read_header(rows, start, needs_label)):
        return named
    filled = sorted({i for row in rows for i, cell in enumerate(row.cells) if cell})
    if len(filled) == 1:
        return Columns(filled[0])
    if given and not given.headings:
        if not filled[-1] < len(given.roles) <= max(len(row.cells) for row in rows):
            cause = f"it has {filled[-1] + 1} columns, and --term-columns names {len(given.roles)}"
            raise ask_for_columns(source, rows, cause)
        return given.at(range(len(given.roles)), 0 if start is None else start + 1)
    if start is None and (plain := _read_values(rows, filled)):
        return plain
    lacking = f"it has no header with {', '.join(given.headings)}" if given else None
    raise ask_for_columns(source, rows, lacking or "no header says which column is which")


def ask_for_columns(source: Source, rows: Sequence[Row], cause: str) -> InputError:
    shown = "".join(f"  {row.cells!r:.150}\n" for row in rows[:_SHOWN])
    return source.error(
        f"{cause}. It begins:\n{shown}"
        "Name each column with --term-columns, as term, synonyms, label, id, or - to skip it: "
        "--term-columns id,term,-. If the first row is a header, use its words: "
        "--term-columns term=Begriff,label=Kategorie. If each whole line is one term, commas and "
        "all: --term-columns term."
    )


def _column(cells: Sequence[str], names: Sequence[str]) -> int | None:
    plurals = [name.removesuffix("y") + "ies" if name[-1] == "y" else f"{name}s" for name in names]
    found = find_key(cells, [*names, *plurals])
    return None if found is None else cells.index(found)


def _headings(cells: Sequence[str]) -> int:
    named = sum(_column(cells, keys) is not None for keys in (TERM_KEYS, LABEL_KEYS, ID_KEYS))
    return named + any(map(SYNONYM_KEY.fullmatch, cells))


def has_header(rows: Sequence[Row]) -> bool:
    return _find_header(rows) is not None


def _find_header(rows: Sequence[Row]) -> int | None:
    """The header's index: the first row, or the first after title rows with one filled cell."""
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if sum(map(bool, row.cells)) > 1:
            if _headings(row.cells) > 1 or (not number and _headings(row.cells)):
                return number
            break
    return 0 if _column(rows[0].cells, TERM_KEYS) is not None else None


def _read_header(rows: Sequence[Row], start: int, needs_label: bool) -> Columns | None:
    cells, body = rows[start].cells, rows[start + 1 :]
    term, label, kb_id, name = (
        _column(cells, keys) for keys in (TERM_KEYS, LABEL_KEYS, ID_KEYS, NAME_KEYS)
    )
    synonyms = tuple(i for i, cell in enumerate(cells) if SYNONYM_KEY.fullmatch(cell))
    # In an ontology's table, "label" is the name.
    if term is None and synonyms and kb_id is None and _holds_labels(body, label):
        term, synonyms = synonyms[0], synonyms[1:]
    if term is None:
        return None
    unread = set(range(len(cells))) - {term, kb_id, name, *synonyms}
    if needs_label and label is None and any(_holds_labels(body, i) for i in unread):
        return None
    return Columns(term, label, kb_id, synonyms, name, start + 1)


def _read_values(rows: Sequence[Row], filled: Sequence[int]) -> Columns | None:
    """Infer the columns with no header. Only two layouts qualify: term and label, id and name."""
    first, second, *rest = filled
    has_codes = [all(_CODE.fullmatch(row.cell(i)) for row in rows) for i in (first, second)]
    has_labels = [_holds_labels(rows, i) for i in (first, second)]
    if has_codes == [True, False] and not has_labels[1]:
        are_synonyms = all(any("|" in row.cell(i) for row in rows) for i in rest)
        return Columns(second, None, first, tuple(rest)) if are_synonyms else None
    if rest or any(has_codes) or has_labels[0] == has_labels[1]:
        return None
    term, label = (second, first) if has_labels[0] else (first, second)
    return None if all(row.cell(term).isdecimal() for row in rows) else Columns(term, label)


def _holds_labels(rows: Sequence[Row], column: int | None) -> bool:
    """Labels are a few values that repeat. If the first value is unique, it may be a heading."""
    counts = Counter(row.cell(column) for row in rows if row.cell(column))
    return (
        0 < len(counts) <= min(_MOST_LABELS, len(rows) // 2)
        and counts[rows[0].cell(column)] > 1
        and all(map(_WORDS.fullmatch, counts))
    )
