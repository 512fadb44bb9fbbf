"""The one type for a mention, its way onto a Doc and off, and which lies inside which."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy
from spacy.tokens import Doc, Span, SpanGroup

Range = tuple[int, int]
# What makes two mentions the same in a score.
Key = tuple[tuple[Range, ...], str]


@dataclass(frozen=True)
class Mention:
    """A labelled part of a text.

    fragments: Its character ranges, in order, with exclusive ends. An ordinary mention has one.
    label: Its class.
    attributes: Such as {"Assertion": "Negated"}. An attribute with no value is True.
    score: From 0 to 1, or None in gold.
    text: What it covers, with a space for each gap, where that is known.
    """

    fragments: tuple[Range, ...]
    label: str
    attributes: Mapping[str, str | bool] = field(default_factory=dict, hash=False)
    score: float | None = None
    text: str | None = field(default=None, compare=False)

    @classmethod
    def at(cls, start: int, end: int, label: str, **details: Any) -> Self:
        """A mention of one fragment."""
        return cls(((start, end),), label, **details)

    @property
    def start(self) -> int:
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        return self.fragments[-1][1]

    @property
    def gaps(self) -> list[Range]:
        return [(end, start) for (_, end), (start, _) in pairwise(self.fragments)]

    @property
    def key(self) -> Key:
        return self.fragments, self.label

    @property
    def attribute_values(self) -> list[str]:
        """Its attributes as they are printed, such as "Assertion=Negated", or a flag's name."""
        return [describe_value(*pair) for pair in sorted(self.attributes.items()) if pair[1]]

    def text_in(self, text: str) -> str:
        return " ".join(text[start:end] for start, end in self.fragments)

    def overlaps(self, other: "Mention") -> bool:
        """Whether their extents do."""
        return self.start < other.end and other.start < self.end

    def shifted(self, by: int) -> Self:
        return replace(self, fragments=tuple((a + by, b + by) for a, b in self.fragments))


def describe_value(name: str, value: str | bool) -> str:
    return name if value is True else f"{name}={value}"


def reading_order(mention: Mention) -> tuple[int, int, str, tuple[Range, ...]]:
    """A sort key: by start, and then longest first."""
    return mention.start, -mention.end, mention.label, mention.fragments


def trim(text: str, start: int, end: int) -> Range:
    """The range without the whitespace at its edges."""
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    return start, start + len(covered.strip())


def split_tokens(tokens: Iterable[Range], fitting: Iterable[Mention]) -> list[Range]:
    """The tokens, cut wherever one of these mentions has an edge inside one."""
    cuts = sorted({edge for mention in fitting for part in mention.fragments for edge in part})
    return [
        part
        for start, end in tokens
        for part in pairwise(
            [start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]
        )
    ]


def set_mentions(
    doc: Doc,
    found: Iterable[Mention],
    spans_key: str = "sc",
    *,
    dropped: Iterable[Mention] | None = None,
) -> None:
    """Write each mention as a Span over the tokens that its extent touches.

    `dropped` is given for gold: those that get no Span, and that scores still count.
    """
    found = list(found)
    spans = [_covering_span(doc, mention) for mention in found]
    scores = [numpy.nan if mention.score is None else mention.score for mention in found]
    attrs: dict[str, Any] = {
        "scores": numpy.array(scores, dtype=numpy.float32),
        "attributes": [dict(mention.attributes) for mention in found],
        "fragments": [[list(part) for part in mention.fragments] for mention in found],
        # By these, each finds its Span again after another component has changed the group.
        "spans": [[span.start_char, span.end_char, span.label_] for span in spans],
    }
    if dropped is not None:
        attrs["dropped"] = [
            [[list(part) for part in m.fragments], m.label, dict(m.attributes)] for m in dropped
        ]
    doc.spans[spans_key] = SpanGroup(doc, name=spans_key, spans=spans, attrs=attrs)
    doc.user_data[_backup_key(spans_key)] = attrs


def _covering_span(doc: Doc, mention: Mention) -> Span:
    span = doc.char_span(mention.start, mention.end, mention.label, alignment_mode="expand")
    return Span(doc, 0, 0, mention.label) if span is None else span


def mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """The mentions in a Doc.

    doc: Tagged by pnrnet, read as gold, or with a plain span group.
    spans_key: Where in `doc.spans` they are.
    RETURNS: One for each Span, in the group's order, and none if the Doc lacks the key. A Span
        that another component has added has no score. Whitespace at an edge is left out.
    """
    if spans_key not in doc.spans:
        return []
    group, attrs, text = doc.spans[spans_key], group_attrs(doc, spans_key), doc.text
    written = defaultdict(list)
    for place, identity in enumerate(attrs.get("spans", ())):
        written[tuple(identity)].append(place)
    # spancat's scores, which say nothing of whose they are.
    in_order = "spans" not in attrs and len(attrs.get("scores", ())) == len(group)
    found = []
    for place, span in enumerate(group):
        fragments: tuple[Range, ...] = (trim(text, span.start_char, span.end_char),)
        attributes, score = {}, attrs["scores"][place] if in_order else numpy.nan
        if places := written[span.start_char, span.end_char, span.label_]:
            own = places.pop(0)
            fragments, score = _ranges(attrs["fragments"][own]), attrs["scores"][own]
            attributes = dict(attrs["attributes"][own])
        covered = " ".join(text[start:end] for start, end in fragments)
        known = None if numpy.isnan(score) else float(score)
        found.append(Mention(fragments, span.label_, attributes, known, covered))
    return found


def dropped_mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """The gold that conversion could give no Span."""
    lost = group_attrs(doc, spans_key).get("dropped", ()) if spans_key in doc.spans else ()
    return [Mention(_ranges(fragments), *rest) for fragments, *rest in lost]


def gold_mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """All that was annotated, on its own characters, each once."""
    everything = [*mentions(doc, spans_key), *dropped_mentions(doc, spans_key)]
    return list({mention.key: mention for mention in everything}.values())


def has_gaps(doc: Doc, spans_key: str) -> bool:
    written = group_attrs(doc, spans_key).get("fragments", ()) if spans_key in doc.spans else ()
    return any(len(fragments) > 1 for fragments in written)


def is_gold(doc: Doc, spans_key: str) -> bool:
    """Whether no pipeline wrote the group."""
    attrs = group_attrs(doc, spans_key)
    return "dropped" in attrs or "scores" not in attrs


def ents_as_mentions(doc: Doc) -> list[Mention]:
    return [Mention.at(ent.start_char, ent.end_char, ent.label_, text=ent.text) for ent in doc.ents]


def describe_annotations(docs: Iterable[Doc]) -> str:
    """A sentence on where the Docs do have spans, for errors about where they have none."""
    counts: Counter[str] = Counter()
    for doc in docs:
        counts.update({f"doc.spans[{key!r}]": len(spans) for key, spans in doc.spans.items()})
        if doc.ents:
            counts["doc.ents"] += len(doc.ents)
    if not counts:
        return "The data has no span keys and no doc.ents."
    return f"The data has: {', '.join(f'{place} ({n} spans)' for place, n in counts.items())}."


def group_attrs(doc: Doc, spans_key: str) -> Mapping[str, Any]:
    return doc.spans[spans_key].attrs or doc.user_data.get(_backup_key(spans_key), {})


def _backup_key(spans_key: str) -> Any:
    """A component that filters a span group makes a new one, so `user_data` has its attrs too."""
    return "pnrnet.mentions", spans_key


def _ranges(pairs: Iterable[Sequence[int]]) -> tuple[Range, ...]:
    return tuple((start, end) for start, end in pairs)


class Extent(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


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
    """Which span lies directly inside which.

    spans: A span group, mentions, or a list of Spans, which knows nothing of gaps.
    RETURNS: For each, the index of the smallest longer one that has all of its text, or None. So
        what lies in a gap is not a child. Spans of the same text are siblings. Of two containers
        of one size, the earlier is the parent.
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
    """Inner if a longer span contains it, else outermost if it contains one, else flat."""
    containers = find_containers(spans)
    holders = {index for around in containers for index in around}
    return [
        "inner" if around else "outermost" if index in holders else "flat"
        for index, around in enumerate(containers)
    ]
