"""The names and synonyms in an OBO ontology."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...data.records.sources import Source
from ..matching import Term
from .list_file import ListFile

Stanza = defaultdict[str, list[str]]

# Only these lines are parsed. obonet is not used, since it cuts a quoted synonym at a "!".
_LINE = re.compile(r"(?m)^[ \t]*(?:(\[\w+\])|((?:alt_)?id|name|\w*synonym|is_obsolete):(.*))")
_ONTOLOGY = re.compile(r"(?m)^ontology: *([\w.-]+)")
# The closing quote is the one before the scope, as some files do not escape those inside.
_SYNONYM = re.compile(r'"((?:[^\\]|\\.)*?)"\s*(EXACT|RELATED|BROAD|NARROW|(?=[\[!]|$))')
_COMMENT_OR_MODIFIER = re.compile(r"\s(?:!|\{[\w:-]+ ?=)")
_ESCAPE = re.compile(r"\\(.)")


def read_obo(file: ListFile, related: bool) -> Iterator[Term]:
    """A term's label is its id's prefix. Terms imported from other ontologies are left out."""
    stanzas = _read_stanzas(file.source)
    ontology = _ONTOLOGY.search(file.source.head())
    own = set(re.split(r"[.-]", ontology[1].lower())) if ontology else set()
    own &= {_prefix(kb_id).lower() for kb_id, _ in stanzas}
    for kb_id, stanza in stanzas:
        if own and _prefix(kb_id).lower() not in own:
            file.left_out[f"concepts imported from {_prefix(kb_id) or 'other ontologies'}"] += 1
        elif "true" in map(_plain, stanza["is_obsolete"]):
            file.left_out["obsolete concepts"] += 1
        elif names := [*map(_plain, stanza["name"]), *_synonyms(file, stanza, related)]:
            alt_ids = tuple(map(_plain, stanza["alt_id"]))
            yield from file.terms(_prefix(kb_id), names, kb_id, kb_id, alt_ids)
        else:
            file.left_out["concepts with no name"] += 1


def _read_stanzas(source: Source) -> list[tuple[str, Stanza]]:
    """Each [Term], with its id."""
    stanzas: list[Stanza] = []
    stanza: Stanza = defaultdict(list)
    for kind, tag, value in _LINE.findall(source.text()):
        if kind:
            stanza = defaultdict(list)
            stanzas += [stanza] if kind == "[Term]" else []
        else:
            stanza[tag].append(value.strip())
    if nameless := [dict(stanza) for stanza in stanzas if not any(stanza["id"])]:
        raise source.error(f"a [Term] has no id: {nameless[0]!r:.80}.")
    return [(_plain(stanza["id"][0]), stanza) for stanza in stanzas]


def _prefix(kb_id: str) -> str:
    prefix, colon, rest = kb_id.partition(":")
    return prefix if colon and not rest.startswith("//") else ""


def _synonyms(file: ListFile, stanza: Stanza, related: bool) -> Iterator[str]:
    for tag in (tag for tag in stanza if tag.endswith("synonym")):
        for found in map(_SYNONYM.match, stanza[tag]):
            # OBO 1.0 has the scope in the tag, as in exact_synonym.
            scope = found and (found[2] or tag.rpartition("_")[0].upper() or "RELATED")
            if found and (scope == "EXACT" or (related and scope == "RELATED")):
                yield _unescape(found[1])
            else:
                hint = " that --related-synonyms reads" if scope == "RELATED" else ""
                file.left_out[f"{scope or 'malformed'} synonyms{hint}"] += 1


def _plain(value: str) -> str:
    return _unescape(_COMMENT_OR_MODIFIER.split(value, maxsplit=1)[0])


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: " " if found[1] in "ntW" else found[1], text).strip()
