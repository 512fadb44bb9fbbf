"""The usual names of keys and columns, likeliest first, and how they are matched."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

TEXT_KEYS = ("text", "data", "sentence", "content", "document", "body", "note", "abstract")
SPAN_KEYS = ("entities", "annotations", "labels", "label", "spans", "ents", "mentions", "ner")
START_KEYS = ("start", "start_offset", "begin", "start_char", "start_idx", "start_pos", "offset")
END_KEYS = ("end", "end_offset", "end_char", "end_idx", "end_pos", "stop")
LABEL_KEYS = (
    *("label", "type", "entity_type", "entity_group", "entity_label", "tag", "category", "class"),
    *("types", "labels", "entity"),
)
COVERED_KEYS = ("text", "word", "mention", "surface", "span_text", "entity_text", "source_value")
# Ambiguous: these may hold the span's text, or else its normalized form or concept.
MAYBE_COVERED_KEYS = ("value", "entity", "name", "string", "term", "phrase", "span")
ID_KEYS = (
    *("kb_id", "identifier", "concept_id", "cui", "umls_cui", "mesh", "mesh_id", "ontology_id"),
    *("normalized_id", "wikidata_id", "qid"),
)
# Attributes of the mention itself, as opposed to metadata such as who annotated it and when.
CONTEXT_KEYS = (
    *("negation", "negated", "is_negated", "assertion", "certainty", "uncertainty", "polarity"),
    *("speculation", "modality", "temporality", "experiencer", "severity", "laterality"),
)


def find_key(data: Iterable[Any], names: Iterable[str]) -> str | None:
    """The key that matches the earliest of `names`, ignoring case, spaces and underscores."""
    keys = {plain_key(key): key for key in data if isinstance(key, str)}
    return next((keys[name] for name in map(plain_key, names) if name in keys), None)


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    return key.lower().replace("_", "").replace(" ", "")
