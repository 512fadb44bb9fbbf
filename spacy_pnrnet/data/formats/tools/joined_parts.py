"""Discontinuous mentions, in tools that have only contiguous spans and relations between them.

The first fragment has the mention's label, and each later one has the label PART. So a mention is
relabelled in one place, and we can detect an export that has lost its relations.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....errors import InputError
from ...records.record import Annotation, read_kb_id

PART = "+part"
SAME_MENTION = "same-mention"


class Relation(NamedTuple):
    source: Hashable
    target: Hashable
    label: str | None = None


def split_parts(span: Annotation) -> list[Annotation]:
    """A span for each fragment. The writer joins each to the next by a relation."""
    first, *later = span.fragments
    parts = (Annotation((fragment,), PART, score=span.score) for fragment in later)
    return [replace(span, fragments=(first,)), *parts]


def join_parts(
    regions: Mapping[Hashable, Sequence[Annotation]],
    relations: Iterable[Relation],
    error: Callable[[str], InputError],
) -> tuple[list[Annotation], list[str]]:
    """Return the joined mentions and what is left out. A region has one span per label.

    Each path through the relations, in text order, is a mention, so mentions may share a region.
    """
    usable = {key: spans for key, spans in regions.items() if spans and not spans[0].dropped}
    order = {key: (spans[0].fragments, place) for place, (key, spans) in enumerate(usable.items())}
    parts = {key for key, spans in usable.items() if any(span.label == PART for span in spans)}
    following: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    left_out = []
    for source, target, label in relations:
        ends = {source, target}
        if len(ends & usable.keys()) == 2 and (label == SAME_MENTION or ends & parts):
            first, second = sorted(ends, key=order.__getitem__)
            following[first].add(second)
        else:
            left_out.append("a relation")
    later = set().union(*following.values())
    most_paths = sum(map(len, following.values()))

    found: list[Annotation] = []
    for key, spans in regions.items():
        if key in later:
            continue
        if key not in following and key not in parts:
            found += spans
            continue
        paths, finished = [[key]], 0
        while paths:
            path = paths.pop()
            if path[-1] in following:
                steps = sorted(following[path[-1]], key=order.__getitem__)
                paths += ([*path, step] for step in steps)
            elif (finished := finished + 1) > max(most_paths, 1):
                raise error(f"the relations from {spans[0]} branch too often to tell its parts.")
            else:
                found += _join([usable[each] for each in path], left_out, error)
    return found, left_out


def _join(
    regions: list[Sequence[Annotation]], left_out: list[str], error: Callable[[str], InputError]
) -> list[Annotation]:
    pieces = [spans[0] for spans in regions]
    labels = {frozenset(span.label for span in spans) - {PART} for spans in regions} - {frozenset()}
    if not labels:
        raise error(
            f"no relation joins {pieces[0]} to the rest of its mention. Join it or delete it, and "
            "export the relations too: in Label Studio, that is JSON and not JSON-MIN or CSV."
        )
    if len(labels) > 1:
        names = " and ".join(map(repr, sorted(frozenset().union(*labels))))
        raise error(f"{pieces[0]} is joined into one mention with the labels {names}. Choose one.")
    attributes = {k: v for piece in reversed(pieces) for k, v in piece.attributes.items()}
    values = (pair for piece in pieces for pair in piece.attributes.items())
    left_out += ("an attribute's second value" for name, v in values if attributes[name] != v)
    texts = [piece.text for piece in pieces]
    whole = replace(
        pieces[0],
        fragments=tuple(fragment for piece in pieces for fragment in piece.fragments),
        attributes=attributes,
        details={k: v for piece in reversed(pieces) for k, v in piece.details.items()},
        score=next((piece.score for piece in pieces if piece.score is not None), None),
        text=None if None in texts else " ".join(filter(None, texts)),
        kb_id=read_kb_id(list(dict.fromkeys(piece.kb_id for piece in pieces if piece.kb_id))),
    )
    return [replace(whole, label=label) for label in sorted(labels.pop())]
