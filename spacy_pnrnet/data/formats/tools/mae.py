"""The XML of MAE and the i2b2 tasks: the text in <TEXT>, and one element per mention in <TAGS>."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...annotations.attributes import read_attributes
from ...records.keys import ID_KEYS, find_key
from ...records.options import Options, Unit
from ...records.record import Annotation, Record
from ...records.sources import Source

_SPANS = re.compile(r"\d+~\d+(,\d+~\d+)*")
_PLACE = ("spans", "start", "end", "text")


def read_mae(source: Source, options: Options) -> Iterator[Record]:
    """An annotator is named by the folder, or by a part of the file's name."""
    root = source.xml()
    if (text := root.findtext("TEXT")) is None or root.find("TAGS") is None:
        raise source.error("expected <TEXT> and <TAGS> in its outermost element.")
    tags = root.findall("TAGS//*")
    placed = [tag for tag in tags if _extent(tag)]
    yield Record(
        path=source.path,
        text=text,
        annotations=[_read_tag(source, tag) for tag in placed],
        fields={"file": source.relative_name},
        units=(Unit.UTF16,),
        loose_texts=True,
        annotator=source.path.absolute().parent.name,
        people=re.split(r"[_.\s-]", source.path.stem),
        empty_is_untouched=True,
    ).leaving_out(["a relation, or a tag of the whole text"] * (len(tags) - len(placed)))


def _extent(tag: Element) -> str:
    extent = tag.get("spans", f"{tag.get('start', -1)}~{tag.get('end', -1)}").replace(" ", "")
    return "" if extent == "-1~-1" else extent


def _read_tag(source: Source, tag: Element) -> Annotation:
    name = f"tag {tag.get('id', tag.tag)}"
    if not _SPANS.fullmatch(extent := _extent(tag)):
        raise source.error(f"expected whole numbers for its offsets, and found {extent!r}.", name)
    fragments = tuple((int(a), int(b)) for a, b in re.findall(r"(\d+)~(\d+)", extent))
    features = {key: value for key, value in tag.items() if key not in _PLACE}
    details = {k: v for k, v in features.items() if find_key([k], ("id", "comment", *ID_KEYS))}
    return Annotation(
        fragments,
        tag.tag,
        read_attributes({key: value for key, value in features.items() if key not in details}),
        text=tag.get("text") or None if len(fragments) == 1 else None,
        name=name,
        details=details,
    )
