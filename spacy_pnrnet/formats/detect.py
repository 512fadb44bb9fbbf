"""What kind of file this is, from its name and its first lines."""

import re

from ..errors import InputError
from .lines import ENTITY_LINE
from .sources import Source
from .tags import TAGS

_KIND_OF_ENDING = {
    ".report.json": None,  # our own
    ".spacy": "docbin",
    ".ann": "brat",
    ".apf.xml": "ace",
    ".rich_ere.xml": "ere",
    ".xmi": "inception",
    ".conllu": "conllu",
    **dict.fromkeys((".json", ".jsonl", ".jsonlines", ".ndjson"), "json"),
}
# A file so named that is not understood is an error, where any other is skipped.
_COLUMN_ENDINGS = (".tsv", ".conll", ".iob", ".iob2", ".bio", ".bilou")
_HEAD_BYTES = 2**17


def detect_kind(source: Source) -> str | None:
    """None for a file that holds no annotations, such as a licence or the text beside an .ann."""
    in_project = any(
        folder / "exportedproject.json" in source.collection.sources
        for folder in source.path.parents
    )
    if in_project:  # INCEpTION's, which also holds settings and the texts as uploaded
        annotated = {"annotation", "curation"} & set(source.path.parts)
        return "inception" if annotated and source.name.endswith(".xmi") else None
    for ending, kind in _KIND_OF_ENDING.items():
        if source.name.endswith(ending):
            return kind
    if source.name.endswith(".txt") and source.beside(f"{source.path.stem}.ann"):
        return "brat" if len(source.collection.sources) == 1 else None
    head = source.load()[:_HEAD_BYTES].decode(source.collection.encoding, errors="replace")
    return _detect_content(source, head.removeprefix("\ufeff").lstrip())


def _detect_content(source: Source, head: str) -> str | None:
    if head.startswith("#FORMAT=WebAnno"):
        raise InputError(f"{source.path}: WebAnno TSV is not read. Export it as UIMA CAS XMI.")
    if source.name.endswith(".xml"):
        marks = {"<xmi:XMI": "inception", "<deft_ere": "ere", "<cons": "genia"}
        return next((kind for mark, kind in marks.items() if mark in head), None)
    if re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        return "json"
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    rows = [line for line in lines if not line.startswith("#")]
    if rows and re.match(r"1(-\d+)?(\t[^\t]+){9}$", rows[0]) and "\t_" in rows[0]:
        return "conllu"
    tagged = sum(any(map(TAGS.fullmatch, row.split()[1:])) for row in rows)
    if 2 * tagged > len(rows) or source.name.endswith(_COLUMN_ENDINGS):
        return "columns"
    return "lines" if any(map(ENTITY_LINE.fullmatch, lines)) else None
