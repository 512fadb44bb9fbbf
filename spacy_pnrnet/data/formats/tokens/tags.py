"""Spans from BIO, IOB1, BILOU, BIOES and BMES tags."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ...records.record import Annotation
from .sentences import Sentence

_TAG = r"(O|[BIELSUM][-_][^|]+)"
OUTSIDE = ("O", "0", "o")
TAGS = re.compile(rf"{_TAG}(\|{_TAG})*")  # one tag, or several joined by "|"
BRACKETS = re.compile(r"(\([^()*]+)*[*)]\)*")
STRAY_TAG = "it starts with a tag that continues"


def split_tags(cell: str) -> list[str]:
    """A word's tags, which are joined by "|", or in NKJP and KPWr by "#"."""
    return re.split(r"\||#(?=[BIELSUM][-_])", cell)


def decode_tags(stacks: Sequence[Sequence[str]]) -> list[Annotation]:
    """`stacks` holds each word's tags in one column: one, or several with the outermost first.

    A span that starts without an opening tag, as IOB1's do, is marked with STRAY_TAG.
    """
    spans: list[Annotation] = []
    open_spans: dict[int, int] = {}  # by depth: index in `spans` of the span open at the last word
    for word, tags in enumerate(stacks):
        previous, open_spans = open_spans, {}
        for depth, tag in enumerate(tags):
            if tag == "O":
                continue
            opens, label = tag[0] in "BSU", tag[2:]
            # A span's depth changes when one that crosses it ends.
            depths = (d for d in (depth, *previous) if d in previous and not opens)
            continued = next((d for d in depths if spans[previous[d]].label == label), None)
            if continued is None:
                place = len(spans)
                repaired = None if opens else STRAY_TAG
                spans.append(Annotation.at(word, word, label, repaired=repaired))
            else:
                place = previous.pop(continued)
            spans[place] = replace(spans[place], fragments=((spans[place].start, word + 1),))
            if tag[0] in "BIM":
                open_spans[depth] = place
    return spans


def as_bio(tags: Sequence[str]) -> list[str]:
    """Convert IO tags, which are bare labels, to BIO."""
    return [
        "O" if tag in OUTSIDE else f"{'I' if tag == before else 'B'}-{tag}"
        for before, tag in pairwise(["O", *tags])
    ]


def brackets_as_bio(cells: Sequence[str]) -> list[str]:
    """Convert OntoNotes' "(PERSON*", "*" and "*)" to BIO. Any other cell is left as it is."""
    tags = []
    inside: list[str] = []
    for cell in cells:
        opened = re.findall(r"\(([^()*]+)", cell)
        stack = [*(f"I-{label}" for label in inside), *(f"B-{label}" for label in opened)]
        tags.append("|".join(stack) or "O" if BRACKETS.fullmatch(cell) else cell)
        inside = [*inside, *opened][: max(0, len(stack) - cell.count(")"))]
    return tags


def without_iob1_repairs(sentences: list[Sentence]) -> list[Sentence]:
    """If most spans start with "I-", the file uses IOB1, so do not report them as repaired."""
    spans = [span for sentence in sentences for span in sentence.annotations]
    if 2 * sum(span.repaired is not None for span in spans) <= len(spans):
        return sentences
    return [
        s._replace(annotations=[replace(span, repaired=None) for span in s.annotations])
        for s in sentences
    ]
