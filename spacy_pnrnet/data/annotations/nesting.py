"""Which mention lies inside which."""

from collections.abc import Iterable, Sequence

from spacy.tokens import Span, SpanGroup

from .mentions import Mention, Range
from .span_groups import mentions

Extent = Mention | Span


def _parts(span: Extent) -> tuple[Range, ...]:
    return span.fragments if isinstance(span, Mention) else ((span.start, span.end),)


def _size(parts: Iterable[Range]) -> int:
    return sum(end - start for start, end in parts)


def _holds(outer: Sequence[Range], inner: Sequence[Range]) -> bool:
    return outer != inner and all(any(a <= c and d <= b for a, b in outer) for c, d in inner)


def find_containers(spans: Iterable[Extent]) -> list[list[int]]:
    """For each span, the indices of the longer spans that contain it, smallest first."""
    parts = [_parts(span) for span in spans]
    sizes = [_size(each) for each in parts]
    containers: list[list[int]] = [[] for _ in parts]
    still_open: list[int] = []
    for index in sorted(range(len(parts)), key=lambda i: (parts[i][0][0], -sizes[i])):
        still_open = [i for i in still_open if parts[i][-1][1] >= parts[index][0][0]]
        around = (i for i in still_open if _holds(parts[i], parts[index]))
        containers[index] = sorted(around, key=sizes.__getitem__)
        still_open.append(index)
    return containers


def find_parents(spans: Iterable[Extent]) -> list[int | None]:
    """Find the parent of each span: the span that directly contains it.

    spans: A span group, mentions, or a list of Spans (whose gaps, if any, are ignored).
    RETURNS: For each span, the index of the smallest longer span that covers all of it, or None.
        A span in another's gap is not its child. Spans with the same offsets are siblings. If two
        possible parents have the same size, the earlier one is chosen.
    """
    if isinstance(spans, SpanGroup) and spans.doc.spans.get(spans.name) is spans:
        found = mentions(spans.doc, spans.name)
        spans = found if any(mention.gaps for mention in found) else spans
    return [around[0] if around else None for around in find_containers(spans)]


def find_depths(spans: Sequence[Extent]) -> list[int]:
    """1 for a span with no parent, 2 for its children, and so on."""
    parents, depths = find_parents(spans), [1] * len(spans)
    for index in sorted(range(len(spans)), key=lambda i: -_size(_parts(spans[i]))):
        if (parent := parents[index]) is not None:
            depths[index] = depths[parent] + 1
    return depths


def find_roles(spans: Sequence[Extent]) -> list[str]:
    """For each span: "inner" if another contains it, "outermost" if it only contains, or "flat"."""
    containers = find_containers(spans)
    holders = {index for around in containers for index in around}
    return [
        "inner" if around else "outermost" if index in holders else "flat"
        for index, around in enumerate(containers)
    ]
