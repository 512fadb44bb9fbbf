"""The names and exact synonyms in an OBO ontology."""

import re
from collections.abc import Iterator
from typing import Any

from ...data.records.sources import Source
from ..matching import Term

_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_ESCAPE = re.compile(r"\\(.)")
# Only these lines are parsed. The others make up most of a file, and are slow to parse.
_WANTED = re.compile(r"\[|(id|name|(exact_)?synonym|is_obsolete|ontology):")


def is_obo(source: Source) -> bool:
    return source.name.endswith(".obo") or source.head().startswith("format-version:")


def read_obo(source: Source) -> Iterator[Term]:
    """A term's label is its id's prefix. Terms imported from other ontologies are left out."""
    from obonet.read import get_sections

    # obonet needs a blank line before each stanza, though the format does not require one.
    lines = ["format-version: 1.2"]
    for line in filter(_WANTED.match, map(str.strip, source.text().split("\n"))):
        lines += ["", line] if line.startswith("[") else [line]
    try:
        _, stanzas, _, header = get_sections(iter(lines))
    except ValueError as error:
        raise source.error(f"cannot be read as OBO: {error}") from None
    if nameless := [stanza for stanza in stanzas if not stanza.get("id")]:
        raise source.error(f"a [Term] has no id: {nameless[0]!r:.80}.")
    ontology = re.split(r"[/.-]", header.get("ontology", ""))[0].lower()
    own = [stanza for stanza in stanzas if _prefix(stanza).lower() == ontology]
    for stanza in own or stanzas:
        if stanza.get("is_obsolete") != "true":
            name = _unescape(stanza.get("name", ""))
            for text in filter(None, [name, *map(_unescape, _exact_synonyms(stanza))]):
                yield Term(_prefix(stanza), text, stanza["id"], name or None)


def _prefix(stanza: dict[str, Any]) -> str:
    prefix, colon, rest = stanza["id"].partition(":")
    return prefix if colon and not rest.startswith("//") else ""


def _exact_synonyms(stanza: dict[str, Any]) -> Iterator[str]:
    for tag in ("synonym", "exact_synonym"):
        for found in map(_SYNONYM.match, stanza.get(tag, ())):
            if found and (found[2] == "EXACT" or tag == "exact_synonym"):
                yield found[1]


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: " " if found[1] in "ntW" else found[1], text).strip()
