"""LDC's Rich ERE, as in KBP: mentions in X.rich_ere.xml, and the text in a file of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from ...records.options import Options, Unit
from ...records.record import Annotation, Record, RecordError
from ...records.sources import Source
from .ace import blank_unless_annotated, with_ampersands

_TAG = re.compile(r"<[^>]+>")
_QUOTE = re.compile(r"<(/?)quote\b[^>]*>")
_TEXT_ENDINGS = (".xml", ".txt", ".cmp.txt", ".mp.txt")


def read_ere(source: Source, options: Options) -> Iterator[Record]:
    """Offsets include the markup. Markup, and quotations with no mention, become spaces."""
    root = source.xml()
    stems = (source.path.name.removesuffix(".rich_ere.xml"), root.get("doc_id", ""))
    candidates = (source.anywhere(stem + ending) for stem in stems for ending in _TEXT_ENDINGS)
    document = next((file for file in candidates if file and file.path != source.path), None)
    if document is None:
        raise source.error(f"its text, {stems[0]}.xml or .txt, is not in the input.")
    marked = document.text().replace("\r\n", "\n")
    text = _TAG.sub(lambda tag: re.sub(r"\S", " ", tag[0]), marked)
    annotations = [
        _read_mention(source, mention, entity, marked, text)
        for entity in root.iter("entity")
        for mention in entity.iter("entity_mention")
    ]
    opened: list[int] = []
    for tag in _QUOTE.finditer(marked):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            text = blank_unless_annotated(text, opened.pop(), tag.end(), annotations)
    yield Record(
        path=source.path,
        name=stems[1] or stems[0],
        fields={"id": stems[1] or stems[0]},
        text=text,
        annotations=annotations,
        units=(Unit.CODEPOINTS,),
        find_sentences=True,
        benchmark=True,
    )


def _read_mention(
    source: Source, mention: Element, entity: Element, marked: str, text: str
) -> Annotation:
    offset, length = mention.get("offset", ""), mention.get("length", "")
    if not (offset.isdecimal() and length.isdecimal()):
        cause = "expected whole numbers for offset and length."
        raise RecordError(source.path, f"mention {mention.get('id')}", cause)
    start, end = int(offset), int(offset) + int(length)
    details = {name: entity.get(name) for name in ("specificity", "kb_id")}
    details |= {"noun_type": mention.get("noun_type"), "nom_head": mention.findtext("nom_head")}
    label, stored = entity.get("type", ""), mention.findtext("mention_text")
    span = with_ampersands(Annotation.at(start, end, label, text=stored, details=details), marked)
    if (span.text or "").split() != marked[span.start : span.end].split():
        return span  # `resolve_offsets` reports the mismatch
    if not text[span.start : span.end].strip():
        return replace(span, dropped="inside markup, as a post's author is")
    return replace(span, text=text[span.start : span.end])
