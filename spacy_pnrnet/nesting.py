"""Which span lies inside which."""

from collections.abc import Iterable, Sequence
from typing import Protocol


class Extent(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


def find_parents(spans: Iterable[Extent]) -> list[int | None]:
    """For each span, the index of the smallest longer span that contains it, or None.

    Spans of one extent are siblings. Of two containers of one size, the earlier is the parent.
    """
    extents = [(span.start, span.end) for span in spans]
    parents: list[int | None] = [None] * len(extents)
    still_open: list[int] = []
    for index in sorted(range(len(extents)), key=lambda i: (extents[i][0], -extents[i][1])):
        start, end = extents[index]
        still_open = [i for i in still_open if extents[i][1] >= start]
        containers = (i for i in still_open if extents[i][1] >= end and extents[i] != (start, end))
        parents[index] = min(containers, key=lambda i: extents[i][1] - extents[i][0], default=None)
        still_open.append(index)
    return parents


def find_depths(spans: Sequence[Extent]) -> list[int]:
    """1 for a span with no parent, 2 for its children, and so on."""
    parents, depths = find_parents(spans), [1] * len(spans)
    for index in sorted(range(len(spans)), key=lambda i: spans[i].start - spans[i].end):
        if (parent := parents[index]) is not None:
            depths[index] = depths[parent] + 1
    return depths
