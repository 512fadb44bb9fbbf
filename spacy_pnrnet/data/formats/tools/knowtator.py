"""Knowtator's and eHOST's XML: the annotations of X.txt are in X.txt.knowtator.xml."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from ...annotations.attributes import read_attributes
from ...records.options import Options, Unit
from ...records.record import Annotation, Record
from ...records.sources import Source, without_mark

KNOWTATOR_ENDING = ".knowtator.xml"
_ONTOLOGY_ID = re.compile(r"([A-Za-z][\w.]*):\S+")


def read_knowtator(source: Source, options: Options) -> Iterator[Record]:
    """Read one file. Its folder stands for one annotator, or for one ontology's layer."""
    root = source.xml()
    text_file = _find_text(source, root)
    by_id = {element.get("id"): element for element in root if element.tag != "annotation"}
    folder = source.path.absolute().parent
    annotator = (folder.parent if folder.name == "saved" else folder).name
    by_person: dict[str, list[Annotation]] = {}
    for each in root.findall("annotation"):
        person = (each.findtext("annotator") or _attribute(each, "annotator", "id")).strip()
        person = "" if options.annotators == annotator else person  # The whole folder is chosen.
        by_person.setdefault(person, []).append(_read_annotation(source, each, by_id))
    marked = text_file.read()
    record = Record(
        path=source.path,
        text=without_mark(marked),
        annotations=[],
        fields={"file": text_file.relative_name},
        source=str(text_file.path.parent),
        units=(Unit.UTF16, Unit.UTF16_LF),
        had_byte_order_mark=marked != without_mark(marked),
        loose_texts=True,
        annotator=annotator,
        annotator_may_be_layer=True,
        empty_is_untouched=True,
    ).leaving_out("a relation" for _ in root.iter("complexSlotMentionValue"))
    for person, spans in by_person.items() or [("", [])]:
        yield replace(record, annotations=spans, people=[person])
        record = replace(record, changes=())


def _find_text(source: Source, root: Element) -> Source:
    """Find the text in the same folder, its parent, eHOST's "corpus", or anywhere in the input."""
    stem = re.sub(r"(\.knowtator)?\.xml(\.gz)?$", "", source.path.name, flags=re.IGNORECASE)
    names = [stem, f"{stem}.txt", PureWindowsPath(root.get("textSource", stem)).name]
    above = source.path.parent.parent
    for name in names:
        for folder in (source.path.parent, above, above / "corpus"):
            if found := source.beside(name, folder):
                return found
    for name in names:
        if found := source.anywhere(name):
            return found
    raise source.error(f"its text, {names[-1]}, is not in the input or in the folder above.")


def _read_annotation(
    source: Source, given: Element, by_id: dict[str | None, Element]
) -> Annotation:
    identity = _attribute(given, "mention", "id")
    name, mention = f"mention {identity}", by_id.get(identity, Element(""))
    edges = [(span.get("start", ""), span.get("end", "")) for span in given.findall("span")]
    if not all(start.isdecimal() and end.isdecimal() for start, end in edges):
        raise source.error("expected whole numbers for a span's start and end.", name)
    kind = _attribute(mention, "mentionClass", "id")
    concept = _ONTOLOGY_ID.fullmatch(kind)
    slots = (by_id.get(link.get("id"), Element("")) for link in mention.findall("hasSlotMention"))
    values = {
        _attribute(slot, "mentionSlot", "id"): [v.get("value") for v in slot.findall("*[@value]")]
        for slot in slots
        if slot.tag != "complexSlotMention"
    }
    # Don't check a discontinuous mention's text: it has " ... " between fragments, in any order.
    stored = given.findtext("spannedText") if len(edges) == 1 else None
    span = Annotation(
        tuple((int(start), int(end)) for start, end in edges) or ((0, 0),),
        concept[1] if concept else kind,
        read_attributes(values),
        text=stored or None,
        kb_id=kind if concept else None,
        name=name,
    )
    if not (edges and kind):
        return replace(span, dropped="it has no class" if edges else "it has no location")
    return span


def _attribute(element: Element, child: str, name: str) -> str:
    found = element.find(child)
    return "" if found is None else found.get(name, "")
