"""Which column of a term list is which: from its header, from --term-columns, or by asking."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from ...data.records.item import find_key
from ...data.records.record import read_kb_id
from ...data.records.sources import Source
from ...errors import InputError

# The usual names, likeliest first.
_STATED = ("preferred_name", "preferred_label", "preferred_term", "pref_label", "canonical_name")
NAME_KEYS = (*_STATED, "name")
TERM_KEYS = ("pattern", "term", "phrase", "text", *NAME_KEYS, "string", "entity")
LABEL_KEYS = ("label", "type", "entity_type", "semantic_type", "category", "class", "tag")
ID_KEYS = ("kb_id", "concept_id", "class_id", "term_id", "cui", "id", "identifier", "code")
SYNONYM_KEY = re.compile(r"(?i)((exact[ _]?)?synonyms?|alias(es)?|abbreviations?)[ _]?\d*")
_IS_PREFERRED_KEYS = ("name_status", "is_preferred", "is_pref", "preferred", "name_type", "tty")

_ROLES = {"name": "term", "synonym": "synonyms", "": "-"}
_CODE = re.compile(r"[A-Za-z]+[:_]?[A-Z]?\d{3,}")
_WORDS = re.compile(r"[^\W\d_]{2}\D*")
_MOST_LABELS, _MOST_TITLE_ROWS, _SHOWN = 50, 10, 4


class Row(NamedTuple):
    place: str
    cells: list[str]
    unclear: Sequence[int] = ()  # a spreadsheet's cells whose displayed text is not known

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Columns(NamedTuple):
    term: int
    label: int | None = None
    id: int | None = None
    synonyms: tuple[int, ...] = ()
    name: int | None = None  # the preferred name, if it has a separate column
    first_row: int = 0  # the first row after any title and header
    is_preferred: int | None = None  # marks the row that has its id's preferred name

    def roles(self) -> dict[int, str]:
        """Each column that is read. Terms and synonyms are alike."""
        roles = dict.fromkeys((self.term, self.name, *self.synonyms), "term")
        roles |= {self.is_preferred: "is_preferred", self.label: "label", self.id: "id"}
        return {column: role for column, role in roles.items() if column is not None}


class GivenColumns(NamedTuple):
    """--term-columns: a role for each column in order, or roles with their headings."""

    roles: list[str]
    headings: list[str]

    @classmethod
    def parse(cls, option: str) -> "GivenColumns":
        parts = [part.partition("=") for part in option.split(",")]
        roles = [_ROLES.get(role.strip().lower(), role.strip().lower()) for role, _, _ in parts]
        headings = [heading.strip().lstrip("#") for _, _, heading in parts if heading.strip()]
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

    def at(self, places: Sequence[int], first_row: int, header: Sequence[str]) -> Columns:
        """Any places beyond the roles are synonyms."""
        pairs = list(zip_longest(self.roles, places, fillvalue="synonyms"))
        place: dict[Any, Any] = dict(pairs)
        synonyms: Any = tuple(i for role, i in pairs if role == "synonyms")
        term, label, kb_id = place["term"], place.get("label"), place.get("id")
        is_preferred = _column(header, _IS_PREFERRED_KEYS)
        return Columns(term, label, kb_id, synonyms, None, first_row, is_preferred)


def find_columns(
    source: Source, rows: Sequence[Row], given: GivenColumns | None, needs_label: bool
) -> Columns:
    """With `needs_label`, a header is not accepted if it would skip a likely column of labels."""
    start = _find_header(rows, given)
    header = [] if start is None else [cell.lstrip("#") for cell in rows[start].cells]
    first_row = 0 if start is None else start + 1
    named = _read_header(header, rows, first_row, needs_label)
    if given and given.headings and set(given.headings) <= set(header):
        return given.at(list(map(header.index, given.headings)), first_row, header)
    filled = sorted({i for row in rows for i, cell in enumerate(row.cells) if cell})
    cause = str(named)
    if given and given.headings:
        cause = f"it has no header with {', '.join(given.headings)}"
    elif given:
        widths, count = {len(row.cells) for row in rows}, len(given.roles)
        is_ragged = not header and len(widths) > 1 and given.roles[-1] == "synonyms"
        if count <= max(widths) and (filled[-1] < count or is_ragged):
            found = given.at(range(max(widths) if is_ragged else count), first_row, header)
            # The option may have been meant for another of the lists.
            theirs = named.roles() if isinstance(named, Columns) else {}
            if any(theirs.get(i, role) != role for i, role in found.roles().items()):
                raise ask_for_columns(source, rows, "its header and --term-columns disagree")
            return found if header else found._replace(first_row=_has_own_header(rows, found))
        cause = f"it has {filled[-1] + 1} columns, and --term-columns names {count}"
    if isinstance(named, Columns):
        return named
    if len(filled) == 1:
        return Columns(filled[0])
    if not (header or given) and (plain := _read_values(rows, filled)):
        return plain
    raise ask_for_columns(source, rows, cause)


def _has_own_header(rows: Sequence[Row], columns: Columns) -> bool:
    """Headings that are not the usual ones: "drug_name", or a word above ids that have digits."""
    ids = [row.cell(columns.id) for row in rows[:100]]
    digits = [any(map(str.isdigit, kb_id)) for kb_id in ids[:1] + list(filter(read_kb_id, ids[1:]))]
    is_word = read_kb_id(ids[0]) is not None and digits[:2] == [False, True] and all(digits[1:])
    return is_word or rows[0].cell(columns.term).lower().endswith(("_name", "_term", "_label"))


def ask_for_columns(source: Source, rows: Sequence[Row], cause: str) -> InputError:
    shown = "".join(f"  {row.cells!r:.150}\n" for row in rows[:_SHOWN])
    return source.error(
        f"{cause}. It begins:\n{shown}"
        "Name each column with --term-columns, as term, synonyms, label, id, or - to skip it: "
        "--term-columns id,term,-. If the first row is a header, use its words: "
        "--term-columns term=Begriff,label=Kategorie. If each whole line is one term, commas and "
        "all: --term-columns term.",
        rows[0].place,
    )


def _column(cells: Sequence[str], names: Sequence[str]) -> int | None:
    plurals = [name.removesuffix("y") + "ies" if name[-1] == "y" else f"{name}s" for name in names]
    found = find_key(cells, [*names, *plurals])
    return None if found is None else cells.index(found)


def _headings(cells: Sequence[str]) -> int:
    named = sum(_column(cells, keys) is not None for keys in (TERM_KEYS, LABEL_KEYS, ID_KEYS))
    return named + any(map(SYNONYM_KEY.fullmatch, cells))


def has_header(rows: Sequence[Row], given: GivenColumns | None) -> bool:
    return _find_header(rows, given) is not None


def _find_header(rows: Sequence[Row], given: GivenColumns | None) -> int | None:
    """The header's index: the first row, or the first after title rows with one filled cell."""
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS] if given and given.headings else ()):
        if given and set(given.headings) <= {cell.lstrip("#") for cell in row.cells}:
            return number
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if sum(map(bool, row.cells)) > 1:
            if _headings(row.cells) > 1 or (not number and _headings(row.cells)):
                return number
            break
    return 0 if _column(rows[0].cells, TERM_KEYS) is not None else None


def _read_header(
    cells: list[str], rows: Sequence[Row], first: int, needs_label: bool
) -> Columns | str:
    """The columns, or why the header does not settle them."""
    body, roles = rows[first:], (TERM_KEYS, LABEL_KEYS, ID_KEYS, NAME_KEYS, _IS_PREFERRED_KEYS)
    term, label, kb_id, name, is_preferred = (_column(cells, keys) for keys in roles)
    synonyms = tuple(i for i, cell in enumerate(cells) if SYNONYM_KEY.fullmatch(cell))
    # In an ontology's table, "label" is the name.
    if term is None and synonyms and kb_id is None and _holds_labels(body, label):
        term, synonyms = synonyms[0], synonyms[1:]
    if term is None:
        return "no header says which column is which"
    rival = _column([cell if i != kb_id else "" for i, cell in enumerate(cells)], ID_KEYS)
    numbers = [row.cell(kb_id) for row in body]
    if rival is not None and all(map(str.isdecimal, numbers)) and {"0", "1"} & set(numbers):
        return f"its ids look like row numbers, and {cells[rival]!r} may have the real ones"
    if label is not None and _holds_kinds_of_name(body, Columns(term, label, kb_id)):
        if needs_label:
            return f"{cells[label]!r} seems to hold kinds of name, and not labels"
        label, is_preferred = None, label
    name = None if name == term else name
    columns = Columns(term, label, kb_id, synonyms, name, first, is_preferred)
    unread = (
        set(range(len(cells))) - columns.roles().keys() if needs_label and label is None else ()
    )
    likely = [cells[i] for i in unread if _holds_labels(body, i)]
    return f"{likely[0]!r} may hold labels" if likely else columns


def _holds_kinds_of_name(rows: Sequence[Row], columns: Columns) -> bool:
    """A label belongs to a concept, so the names of one id should not differ in it."""
    labels = defaultdict[str, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for row in rows:
        labels[row.cell(columns.id)][row.cell(columns.term)].add(row.cell(columns.label))
    shared = [names for kb_id, names in labels.items() if len(names) > 1 and read_kb_id(kb_id)]
    differing = sum(len(set(map(frozenset, names.values()))) > 1 for names in shared)
    kinds = {row.cell(columns.label).lower() for row in rows}
    return 2 * differing > max(len(shared), 2) or any("synonym" in kind for kind in kinds)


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
