"""PubTator: a title line, an abstract line, and then a line for each mention or relation."""

import re
from collections.abc import Iterator
from itertools import groupby

from ..records.options import Options, Unit
from ..records.record import Annotation, Record
from ..records.sources import Source

# The `bioc` package's parser takes a mention with no identifier for a relation, and names no lines.
PASSAGE_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"[^\t]+\t(\d+)\t(\d+)\t([^\t]*)\t([^\t]+)(\t.*)?")
_RELATION = re.compile(r"[^\t]+\t[^\t\d][^\t]*(\t[^\t]+){2,}")


def read_pubtator(source: Source, options: Options) -> Iterator[Record]:
    # Spaces at the end of a title count in the offsets.
    lines = enumerate(re.split(r"\r*\n|\r", source.text()), start=1)
    filled = ((number, line) for number, line in lines if line.strip())
    for identity, group in groupby(filled, key=lambda pair: re.split(r"[|\t]", pair[1])[0]):
        document = list(group)
        passages, annotations, faults, left_out = [], [], [], []
        for number, line in document:
            if passage := PASSAGE_LINE.fullmatch(line):
                passages.append(passage[3])
            elif mention := _MENTION.fullmatch(line.rstrip()):
                start, end, covered, label, concept = mention.groups()
                details = {"text": covered, "name": f"line {number}"}
                annotations.append(Annotation.at(int(start), int(end), label, **details))
                left_out += ["a normalization"] * bool(concept)
            elif _RELATION.fullmatch(line.rstrip()):
                left_out.append("a relation")
            else:
                cause = f"expected 'ID|t|title', or a mention in five columns: {line[:40]!r}."
                faults.append(source.error(cause, f"line {number}"))
        yield Record(
            path=source.path,
            name=f"line {document[0][0]}",
            text=" ".join(passages),
            annotations=annotations,
            faults=faults,
            fields={"id": identity},
            units=(Unit.CODEPOINTS,),
            loose_texts=True,
        ).leaving_out(left_out)
