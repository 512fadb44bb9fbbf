"""BioC, as XML or JSON. A document's passages are joined by line breaks."""

import io
from collections.abc import Iterator
from typing import Any

from ..errors import import_extra
from ..records.options import Options, Unit
from ..records.record import Annotation, Record
from ..records.sources import Source


def read_bioc(source: Source, options: Options) -> Iterator[Record]:
    for number, document in enumerate(_load(source).documents, start=1):
        text, annotations = "", []
        parts = [
            part
            for passage in document.passages
            for part in ([passage] if passage.text else passage.sentences)
        ]
        holders = [document, *document.passages]
        holders += [sentence for passage in document.passages for sentence in passage.sentences]
        origins: list[tuple[Any, int]] = []
        for part in parts:
            text += "\n" if origins else ""
            origins.append((part, len(text)))
            text += part.text or ""
        for given in (annotation for holder in holders for annotation in holder.annotations):
            annotations.append(_read_annotation(given, origins))
        yield Record(
            path=source.path,
            name=f"document {document.id or number}",
            text=text,
            annotations=annotations,
            fields={**document.infons, "id": document.id},
            units=(Unit.CODEPOINTS,),
            loose_texts=True,
        ).leaving_out("a relation" for holder in holders for _ in holder.relations)


def _load(source: Source) -> Any:
    is_json = source.head().startswith("{")
    library = import_extra("bioc.biocjson" if is_json else "bioc.biocxml", "bioc")
    if is_json:
        content: Any = io.StringIO(source.text())
    else:
        source.xml(data := source.load())  # refuses entities, which the library would expand
        content = io.BytesIO(data.lstrip())
    try:
        return library.load(content)
    except (AttributeError, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise source.error(f"cannot be read as BioC: {error!r}") from None


def _read_annotation(given: Any, origins: list[tuple[Any, int]]) -> Annotation:
    """`origins` has each passage, and where its text starts in the record's."""
    label = given.infons.get("type", "")
    name = f"annotation {given.id}"
    if not (given.locations and origins):
        return Annotation.at(0, 0, label, dropped="it has no location", name=name)
    fragments = []
    for location in given.locations:
        earlier = [pair for pair in origins if pair[0].offset <= location.offset]
        part, origin = (earlier or origins)[-1]
        start = location.offset - part.offset
        start, end = _in_characters(part.text or "", start, start + location.length, given.text)
        fragments.append((origin + start, origin + end))
    # A mention in several places may store all that lies between them.
    stored = given.text or None if len(fragments) == 1 else None
    return Annotation(tuple(fragments), label, text=stored, name=name)


def _in_characters(text: str, start: int, end: int, stored: str | None) -> tuple[int, int]:
    """The standard counts bytes, and most files characters. The stored text says which."""
    if (
        stored
        and text[start:end] != stored
        and (data := text.encode())[start:end] == stored.encode()
    ):
        start = len(data[:start].decode())
        return start, start + len(stored)
    return start, end
