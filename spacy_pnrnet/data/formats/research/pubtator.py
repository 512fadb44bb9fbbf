"""PubTator: a title line, an abstract line, and then a line for each mention or relation."""

import re
from collections.abc import Iterator

from ...records.options import Options, Unit
from ...records.record import Annotation, Record, read_kb_id
from ...records.sources import Source

# The `bioc` package's parser mistakes a mention with no id for a relation, and has no line numbers.
PASSAGE_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"[^\t]+\t *(\d+) *\t *(\d+) *\t([^\t]*)\t([^\t]+)(?:\t([^\t]*))?(\t.*)?")
_RELATION = re.compile(r"[^\t]+\t[^\t\d][^\t]*(\t[^\t]+){2,}")

Lines = list[tuple[int, str]]


def read_pubtator(source: Source, options: Options) -> Iterator[Record]:
    for identity, document in _documents(source):
        passages, annotations, faults, left_out = [], [], [], []
        for number, line in document:
            if passage := PASSAGE_LINE.fullmatch(line):
                passages.append(passage[3])
            elif mention := _MENTION.fullmatch(line.rstrip()):
                start, end, covered, label, concept, more = mention.groups()
                details = {"text": covered, "name": f"line {number}", "kb_id": read_kb_id(concept)}
                annotations.append(Annotation.at(int(start), int(end), label, **details))
                if more:
                    left_out.append("a mention's columns after its identifier")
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


def _documents(source: Source) -> list[tuple[str, Lines]]:
    """Split at each new id and each title, since a full text's passages may share one id."""
    documents: list[tuple[str, Lines]] = []
    # Spaces at the end of a title count in the offsets.
    for number, line in enumerate(re.split(r"\r*\n|\r", source.text()), start=1):
        if not line.strip():
            continue
        identity = re.split(r"[|\t]", line)[0].strip()
        passage = PASSAGE_LINE.fullmatch(line)
        if not documents or identity != documents[-1][0] or (passage and passage[2] == "t"):
            documents.append((identity, []))
        documents[-1][1].append((number, line))
    return documents
