"""BioC, as XML or JSON. A document's passages are joined by line breaks."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from ...records.json_files import has_json_lines
from ...records.keys import LABEL_KEYS, find_key
from ...records.options import Options, Unit
from ...records.record import Annotation, Record, bad_record
from ...records.sources import Source

# We parse BioC ourselves: the `bioc` package refuses files that omit empty keys, as many do.
Node = dict[str, Any]
_LISTS = ("document", "passage", "sentence", "annotation", "relation", "location")


def read_bioc(source: Source, options: Options) -> Iterator[Record]:
    documents = list(_find_documents(_load(source)))
    if not documents:
        raise source.error("cannot be read as BioC: it has no document with passages.")
    for number, document in enumerate(documents, start=1):
        name = f"document {document.get('id') or number}"
        try:
            yield _read_document(source, name, document)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            yield bad_record(source.error(f"cannot be read as BioC: {cause}.", name))


def _load(source: Source) -> Any:
    try:
        if not source.head().startswith(("{", "[")):
            return _as_json(source.xml())
        if has_json_lines(source):
            return [json.loads(line) for line in source.text().split("\n") if line.strip()]
        return json.loads(source.text())
    except (json.JSONDecodeError, RecursionError) as error:
        raise source.error(f"cannot be read as BioC: {error}") from None


def _as_json(element: Element) -> Node:
    node: Node = {**element.attrib, "infons": {}}
    for child in element:
        if child.tag in _LISTS:
            node.setdefault(f"{child.tag}s", []).append(_as_json(child))
        elif child.tag == "infon":
            node["infons"][child.get("key")] = child.text
        else:
            node[child.tag] = child.text
    return node


def _find_documents(value: Any) -> Iterator[Node]:
    """Find the documents in a collection, a list of collections, or PubTator's wrapper."""
    if isinstance(value, dict) and "passages" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _find_documents(inner)


def _read_document(source: Source, name: str, document: Node) -> Record:
    passages = document["passages"] or []
    holders, text = [document], ""
    origins: list[tuple[Node, int]] = []
    for passage in passages:
        sentences = passage.get("sentences") or []
        holders += [passage, *sentences]
        for part in [passage] if passage.get("text") else sentences:
            text += "\n" if origins else ""
            origins.append((part, len(text)))
            text += part.get("text") or ""
    given = [annotation for holder in holders for annotation in holder.get("annotations") or ()]
    # BioC specifies byte offsets, but most files count characters. The stored texts decide.
    units = (False,) if text.isascii() else (False, True)
    readings = [[_read_annotation(g, name, origins, in_bytes) for g in given] for in_bytes in units]
    spans = max(readings, key=lambda spans: sum(span.text == span.text_in(text) for span in spans))
    return Record(
        path=source.path,
        name=name,
        text=text,
        # A discontinuous mention's stored text may include its gaps, so it is not checked.
        annotations=[replace(span, text=None) if span.gaps else span for span in spans],
        fields={**(document.get("infons") or {}), "id": document.get("id", "")},
        units=(Unit.CODEPOINTS,),
        loose_texts=True,
    ).leaving_out("a relation" for holder in holders for _ in holder.get("relations") or ())


def _read_annotation(
    given: Node, document: str, origins: list[tuple[Node, int]], in_bytes: bool
) -> Annotation:
    """`origins` pairs each passage with its start offset in the record's text."""
    infons = dict(given.get("infons") or {})
    label = str(infons.pop(find_key(infons, ("type", *LABEL_KEYS)), None) or "")
    name, stored = f"{document}, annotation {given.get('id')}", given.get("text")
    if not given.get("locations"):
        return Annotation.at(0, 0, label, dropped="it has no location", name=name)
    if not origins:
        raise KeyError("text")
    fragments = []
    for location in given["locations"]:
        offset, length = int(location["offset"]), int(location["length"])
        earlier = [pair for pair in origins if int(pair[0]["offset"]) <= offset]
        part, origin = (earlier or origins)[-1]
        start = offset - int(part["offset"])
        edges = [start, start + length]
        if in_bytes and 0 <= start <= edges[1] <= len(data := (part.get("text") or "").encode()):
            edges = [len(data[:edge].decode(errors="ignore")) for edge in edges]
        fragments.append((origin + edges[0], origin + edges[1]))
    stored = str(stored) if stored else None
    return Annotation(tuple(fragments), label, text=stored, name=name, details=infons)
