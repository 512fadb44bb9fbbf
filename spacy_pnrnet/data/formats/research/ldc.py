"""LDC's ACE (X.sgm with X.apf.xml) and Rich ERE (X.rich_ere.xml, and a file with the text)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from ...records.options import Options, Unit
from ...records.record import Annotation, Record
from ...records.sources import Source

_TAG = re.compile(r"<[^>]+>")
_HEADER = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATE_?TIME|END_?TIME)\b[^>]*>([^<]*)")
_AMPERSAND = re.compile(r"&amp;", re.IGNORECASE)
_QUOTE = re.compile(r"<(/?)quote\b[^>]*>")
_TEXT_ENDINGS = (".xml", ".txt", ".cmp.txt", ".mp.txt")


def read_ace(source: Source, options: Options) -> Iterator[Record]:
    """Offsets exclude the .sgm's tags. Header fields with no mention are replaced by spaces."""
    name = source.path.name[: -len(".apf.xml")]
    document = source.beside(f"{name}.sgm")
    if document is None:
        raise source.error(f"its text, {name}.sgm, is not in the same folder.")
    marked = document.text()
    text = _TAG.sub("", marked)
    spans = [_read_ace_mention(source, *pair, text) for pair in _list_mentions(source.xml())]
    for header in _HEADER.finditer(marked):
        start = len(_TAG.sub("", marked[: header.start(2)]))
        text = _blank_unless_annotated(text, start, start + len(header[2]), spans)
    yield _make_record(source, name, text, spans)


def _read_ace_mention(source: Source, mention: Element, entity: Element, text: str) -> Annotation:
    extent = mention.find("extent/charseq")
    numbers = [] if extent is None else [extent.get(edge, "") for edge in ("START", "END")]
    if extent is None or not all(map(str.isdecimal, numbers)):
        cause = "expected an <extent> with a <charseq> that has START and END."
        raise source.error(cause, f"mention {mention.get('ID')}")
    details = {name: entity.get(name) for name in ("SUBTYPE", "CLASS")}
    details |= {"TYPE": mention.get("TYPE"), "head": mention.findtext("head/charseq")}
    start, last, label = int(numbers[0]), int(numbers[1]), entity.get("TYPE", "")
    span = Annotation.at(start, last + 1, label, text=extent.text or "", details=details)
    return _with_ampersands(span, text)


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
    spans = [_read_ere_mention(source, *pair, marked, text) for pair in _list_mentions(root)]
    opened: list[int] = []
    for tag in _QUOTE.finditer(marked):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            text = _blank_unless_annotated(text, opened.pop(), tag.end(), spans)
    yield _make_record(source, stems[1] or stems[0], text, spans)


def _read_ere_mention(
    source: Source, mention: Element, entity: Element, marked: str, text: str
) -> Annotation:
    offset, length = mention.get("offset", ""), mention.get("length", "")
    if not (offset.isdecimal() and length.isdecimal()):
        cause = "expected whole numbers for offset and length."
        raise source.error(cause, f"mention {mention.get('id')}")
    start, end = int(offset), int(offset) + int(length)
    details = {name: entity.get(name) for name in ("specificity", "kb_id")}
    details |= {"noun_type": mention.get("noun_type"), "nom_head": mention.findtext("nom_head")}
    label, stored = entity.get("type", ""), mention.findtext("mention_text")
    span = _with_ampersands(Annotation.at(start, end, label, text=stored, details=details), marked)
    if (span.text or "").split() != marked[span.start : span.end].split():
        return span  # `resolve_offsets` reports the mismatch
    if not text[span.start : span.end].strip():
        return replace(span, dropped="inside markup, as a post's author is")
    return replace(span, text=text[span.start : span.end])


def _list_mentions(root: Element) -> list[tuple[Element, Element]]:
    """Each mention, with its entity."""
    return [(m, entity) for entity in root.iter("entity") for m in entity.iter("entity_mention")]


def _make_record(source: Source, name: str, text: str, spans: list[Annotation]) -> Record:
    return Record(
        path=source.path,
        name=name,
        fields={"id": name},
        text=text,
        annotations=spans,
        units=(Unit.CODEPOINTS,),
        find_sentences=True,
        benchmark=True,
    )


def _blank_unless_annotated(text: str, start: int, end: int, annotations: list[Annotation]) -> str:
    """Replace the range with spaces, which preserves offsets, unless a mention overlaps it."""
    if any(a.start < end and start < a.end and not a.dropped for a in annotations):
        return text
    return text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]


def _with_ampersands(span: Annotation, text: str) -> Annotation:
    """Fix a span with "&amp;", which LDC decodes in span texts and may count as one character."""
    stored = span.text or ""
    if "&" not in stored:
        return span
    unix = text.replace("\r\n", "\n")
    for end in range(span.end, span.end + 4 * stored.count("&") + 1, 4):
        for covered in (text[span.start : end], unix[span.start : end]):
            if _AMPERSAND.sub("&", covered).split() == _AMPERSAND.sub("&", stored).split():
                note = None if end == span.end else "its end counted &amp; as one character"
                return replace(span, fragments=((span.start, end),), text=covered, repaired=note)
    return replace(span, dropped="its text, which has an ampersand, is not at its offsets")
