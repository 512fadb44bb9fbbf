"""brat's standoff format: the text in X.txt, and its annotations in X.ann."""

import re
from collections.abc import Iterator

from ..errors import InputError
from .options import Options, Unit
from .record import Annotation, Record, RecordError
from .sources import Source

_ENTITY = re.compile(r"T\S*\t(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:\t(.*))?", re.DOTALL)
# Relations, events, attributes, normalizations, notes and equivalences.
_OTHER = re.compile(r"([REAMN]\d+|#\S*|\*)\t.*", re.DOTALL)


def read_brat(source: Source, options: Options) -> Iterator[Record]:
    """Each annotator has a folder, so the folder's name is theirs."""
    names = [source.path.stem + suffix for suffix in (".txt", ".ann")]
    text_file, standoff = map(source.beside, names)
    if text_file is None or standoff is None:
        raise InputError(f"{source.path}: brat needs both {' and '.join(names)} in one folder.")
    annotations = []
    # A lone carriage return can be part of a span's text.
    for number, line in enumerate(standoff.text().split("\n"), start=1):
        if entity := _ENTITY.fullmatch(line.strip()):
            label, extent, covered = entity.groups()
            fragments = [(int(a), int(b)) for a, b in map(str.split, extent.split(";"))]
            annotations.append(Annotation.of_fragments(fragments, label, covered))
        elif line.strip() and not _OTHER.fullmatch(line.lstrip()):
            cause = f"expected 'T1<tab>LABEL start end<tab>text', and found {line[:40]!r}."
            raise RecordError(standoff.path, f"line {number}", cause)
    text = text_file.read()
    yield Record(
        path=standoff.path,
        name="the whole file",
        text=text.removeprefix("\ufeff"),
        annotations=annotations,
        units=(Unit.CODEPOINTS, Unit.CODEPOINTS_LF),
        had_byte_order_mark=text.startswith("\ufeff"),
        annotator=source.path.absolute().parent.name,
        empty_is_untouched=True,
    )
