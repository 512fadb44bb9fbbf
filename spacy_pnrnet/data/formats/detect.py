"""What kind of file this is, from its name and its first lines."""

import re
from pathlib import Path

from ..records.conversion_report import REPORT_SUFFIX
from ..records.keys import find_key
from ..records.options import Options
from ..records.sources import Source
from .general.tables import find_header
from .research.pubtator import PASSAGE_LINE
from .tokens.column_rows import find_separator, split_cells
from .tokens.columns import TOKEN_NAMES
from .tokens.lines import ENTITY_LINE
from .tokens.tags import TAGS
from .tools.doccano import LABELS_SUFFIX
from .tools.knowtator import KNOWTATOR_ENDING

_KIND_OF_ENDING = {
    REPORT_SUFFIX: None,
    LABELS_SUFFIX: None,
    ".spacy": "docbin",
    ".parquet": "parquet",
    ".ann": "brat",
    KNOWTATOR_ENDING: "knowtator",
    ".apf.xml": "ace",
    ".rich_ere.xml": "ere",
    ".xmi": "inception",
    ".conllu": "conllu",
    ".conf": None,
}
_TEXT_SUFFIXES = (".txt", ".text", ".md", "")
_JSON_ENDINGS = (".json", ".jsonl", ".jsonlines", ".ndjson")
# An unreadable file with one of these endings is an error. Other unknown files are skipped.
_COLUMN_ENDINGS = (".tsv", ".conll", ".iob", ".iob2", ".bio", ".bilou")
_BIOC_MARKS = (r'"passages"\s*:\s*\[', r'"documents"\s*:\s*\[|"infons"\s*:')
_XML_MARKS = {
    "<xmi:XMI": "inception",
    "<annotations textSource": "knowtator",
    "<deft_ere": "ere",
    "<cons": "genia",
    "<passage": "bioc",
    "<TAGS": "mae",
    "<TEXT><![CDATA[": "mae",
}


def detect_gold_kind(source: Source, options: Options) -> str | None:
    """The file's format, or None to skip it, such as a licence or the .txt read with an .ann."""
    if _is_project_setting(source) or _has_knowtator(source):
        return None
    if _has_ann(source):
        return "brat" if _is_alone(source) else None
    return _detect_any(source, options, is_prose=False)


def detect_text_kind(source: Source, options: Options) -> str | None:
    """The file's format for tagging, which reads a .txt and ignores its standoff annotations."""
    is_standoff = source.name.endswith((".ann", KNOWTATOR_ENDING))
    if _is_project_setting(source) or (is_standoff and not _is_alone(source)):
        return None
    if _has_ann(source) or _has_knowtator(source):
        return "text"
    # Prose can resemble CoNLL columns, and would lose words if it were read as such.
    return _detect_any(source, options, is_prose=Path(source.name).suffix in _TEXT_SUFFIXES)


def _detect_any(source: Source, options: Options, is_prose: bool) -> str | None:
    for ending, kind in _KIND_OF_ENDING.items():
        if source.name.endswith(ending):
            return kind
    return _detect_content(source, options, is_prose) or ("text" if is_prose else None)


def _is_project_setting(source: Source) -> bool:
    """Whether this is an INCEpTION project's settings or uploaded text, not its annotations."""
    return any(
        source.path.relative_to(project).parts[0] not in ("annotation", "curation")
        for project in source.collection.projects & set(source.path.parents)
    )


def _has_ann(source: Source) -> bool:
    stem = Path(source.path.name.removesuffix(".gz")).stem
    return source.name.endswith(".txt") and source.beside(f"{stem}.ann") is not None


def _has_knowtator(source: Source) -> bool:
    return source.path.name + KNOWTATOR_ENDING in source.collection.by_name


def _is_alone(source: Source) -> bool:
    return len(source.collection.sources) == 1 and source.collection.roots == [source.path]


def _detect_content(source: Source, options: Options, is_prose: bool) -> str | None:
    name, head = source.name, source.head()
    if head.startswith("#FORMAT=WebAnno"):
        return "webanno"
    if name.endswith(".xml") or head.startswith("<?xml"):
        return next((kind for mark, kind in _XML_MARKS.items() if mark in head), None)
    if name.endswith(_JSON_ENDINGS) or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        if re.search(r'"%(TYPES|FEATURE_STRUCTURES)"\s*:', head):
            return "inception"
        is_bioc = all(re.search(mark, head) for mark in _BIOC_MARKS)
        return "bioc" if is_bioc else "json"
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    rows = [line for line in lines if not line.startswith("#")]
    if rows and PASSAGE_LINE.fullmatch(rows[0]):
        return "pubtator"
    separator = find_separator(source, rows)
    cells = [split_cells(row, separator) for row in rows[:2000]]
    tagged = sum(any(TAGS.fullmatch(cell.strip('"')) for cell in row[1:]) for row in cells)
    is_tagged = 2 * tagged > len(cells)
    if rows and re.match(r"1(-\d+)?(\t[^\t]+){9}$", rows[0]) and "\t_" in rows[0] and not is_tagged:
        return "conllu"
    if is_prose:
        return "columns" if len(cells) >= 10 and tagged >= len(cells) - 1 else None
    if is_tagged or (cells and len(cells[0]) > 1 and _names_tokens(cells) and separator != " "):
        return "columns"
    if name.endswith(".csv") or (name.endswith(".tsv") and find_header(source, options)):
        return "table"
    if name.endswith(_COLUMN_ENDINGS):
        return "columns"
    return "lines" if any(map(ENTITY_LINE.fullmatch, lines)) else None


def _names_tokens(cells: list[list[str]]) -> bool:
    """Whether the header names a token column, with one token per row rather than a list."""
    return bool(find_key(cells[0], TOKEN_NAMES)) and any("O" in row for row in cells)
