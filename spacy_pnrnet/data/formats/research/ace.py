"""LDC's ACE: the text in X.sgm, and the mentions' extents in X.apf.xml."""

import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from ...records.options import Options, Unit
from ...records.record import Annotation, Record, RecordError
from ...records.sources import Source

_TAG = re.compile(r"<[^>]+>")
_HEADER = re.compile(r"<(DOCID|DOCNO|DOCTYPE|DATE_?TIME|END_?TIME)\b[^>]*>([^<]*)")
_AMPERSAND = re.compile(r"&amp;", re.IGNORECASE)


def read_ace(source: Source, options: Options) -> Iterator[Record]:
    """Offsets exclude the .sgm's tags. Header fields with no mention are replaced by spaces."""
    name = source.path.name[: -len(".apf.xml")]
    document = source.beside(f"{name}.sgm")
    if document is None:
        raise source.error(f"its text, {name}.sgm, is not in the same folder.")
    marked = document.text()
    text = _TAG.sub("", marked)
    annotations = [
        _read_mention(source, mention, entity, text)
        for entity in source.xml().iter("entity")
        for mention in entity.iter("entity_mention")
    ]
    for header in _HEADER.finditer(marked):
        start = len(_TAG.sub("", marked[: header.start(2)]))
        text = blank_unless_annotated(text, start, start + len(header[2]), annotations)
    yield Record(
        path=source.path,
        name=name,
        fields={"id": name},
        text=text,
        annotations=annotations,
        units=(Unit.CODEPOINTS,),
        find_sentences=True,
        benchmark=True,
    )


def blank_unless_annotated(text: str, start: int, end: int, annotations: list[Annotation]) -> str:
    """Replace the range with spaces, which preserves offsets, unless a mention overlaps it."""
    if any(a.start < end and start < a.end and not a.dropped for a in annotations):
        return text
    return text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]


def _read_mention(source: Source, mention: Element, entity: Element, text: str) -> Annotation:
    extent = mention.find("extent/charseq")
    numbers = [] if extent is None else [extent.get(edge, "") for edge in ("START", "END")]
    if extent is None or not all(map(str.isdecimal, numbers)):
        cause = "expected an <extent> with a <charseq> that has START and END."
        raise RecordError(source.path, f"mention {mention.get('ID')}", cause)
    details = {name: entity.get(name) for name in ("SUBTYPE", "CLASS")}
    details |= {"TYPE": mention.get("TYPE"), "head": mention.findtext("head/charseq")}
    start, last, label = int(numbers[0]), int(numbers[1]), entity.get("TYPE", "")
    span = Annotation.at(start, last + 1, label, text=extent.text or "", details=details)
    return with_ampersands(span, text)


def with_ampersands(span: Annotation, text: str) -> Annotation:
    """Fix a span with "&amp;", which LDC decodes in span texts and may count as one character."""
    stored = span.text or ""
    if "&" not in stored:
        return span
    unix = text.replace("\r\n", "\n")
    for end in range(span.end, span.end + 4 * stored.count("&") + 1, 4):
        for covered in (text[span.start : end], unix[span.start : end]):
            if _AMPERSAND.sub("&", covered).split() == _AMPERSAND.sub("&", stored).split():
                repaired = None if end == span.end else "its end counted &amp; as one character"
                return replace(
                    span, fragments=((span.start, end),), text=covered, repaired=repaired
                )
    return replace(span, dropped="its text, which has an ampersand, is not at its offsets")
