"""One Doc's mentions as HTML, for a notebook or a page."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from spacy.tokens import Doc

from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import mentions
from .pages import describe_span, fill_template


class HTML(str):
    """A string that a notebook shows as HTML, and that Jinja does not escape."""

    def _repr_html_(self) -> str:
        return str(self)

    __html__ = _repr_html_


def render(doc: Doc, spans_key: str = "sc") -> HTML:
    """Draw a Doc's mentions, with their nesting, gaps, attributes and identifiers.

    doc: A tagged or annotated Doc.
    spans_key: The key in `doc.spans` that holds the mentions.
    RETURNS: Self-contained HTML, which a notebook displays. Without JavaScript it shows a list.
    """
    text, found = doc.text, mentions(doc, spans_key)
    breaks = (match.end() for match in re.finditer(r"\n\s*", text))
    extents = sorted((mention.start, mention.end) for mention in found)
    reach = list(accumulate((end for _, end in extents), max, initial=0))
    # A line starts at a break that no earlier mention reaches.
    starts = [0, *(at for at in breaks if reach[bisect_left(extents, (at, 0))] < at)]
    spans: list[list[Mention]] = [[] for _ in starts]
    for mention in found:
        line = bisect_right(starts, mention.start) - 1
        spans[line].append(mention.shifted(-starts[line]))
    lines = [
        [text[start:end], [describe_span(mention, "found") for mention in own]]
        for (start, end), own in zip(pairwise([*starts, len(text)]), spans, strict=True)
    ]
    return HTML(fill_template("doc.html", text=text, mentions=found, lines=lines))
