"""What a Doc's gold covers, and so what an unmarked span in it may be."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from spacy.tokens import Doc

from .attributes import keep_attributes
from .errors import InputError
from .mentions import Mention, group_attrs, mentions

# The share of mentions that partial gold, and a term list, are taken to leave unmarked.
_MISSED_BY_PEOPLE, _MISSED_BY_LIST = 0.5, 0.25


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """By default, people marked every mention of every label."""

    labels: frozenset[str] | None = None  # those that people annotated, or None for all
    partial: bool = False  # whether they marked only some of those labels' mentions
    taught: frozenset[str] = frozenset()  # those whose other mentions a pipeline has marked
    listed: frozenset[str] = frozenset()  # those of which a term list has marked some
    rejected: tuple[Mention, ...] = ()  # known to be wrong
    attributes: frozenset[str] | None = None  # those that people annotated, or None for all

    def is_annotated(self, label: str) -> bool:
        return self.labels is None or label in self.labels

    def has_attribute(self, name: str) -> bool:
        """Whether a person's mention without it is known to lack it."""
        return self.attributes is None or name in self.attributes

    def is_marked(self, label: str) -> bool:
        return self.is_annotated(label) or label in self.by_machine

    def is_complete(self, label: str) -> bool:
        """Whether an unmarked span is known not to have it."""
        return label in self.taught or (self.is_annotated(label) and not self.partial)

    def missing_share(self, label: str) -> float:
        if self.is_complete(label):
            return 0.0
        if label in self.listed:
            return _MISSED_BY_LIST
        return _MISSED_BY_PEOPLE if self.is_annotated(label) else 1.0

    @property
    def by_machine(self) -> frozenset[str]:
        return self.taught | self.listed

    @property
    def has_gaps(self) -> bool:
        return self.partial or bool(self.listed)

    @property
    def is_by_people(self) -> bool:
        return self.labels != frozenset()

    @property
    def can_score(self) -> bool:
        """Gaps would make right predictions count as wrong."""
        return self.is_by_people and not self.partial

    def annotated(self, found: Iterable[Mention]) -> list[Mention]:
        """Those that a score counts, with the attributes that it counts."""
        counted = (mention for mention in found if self.is_annotated(mention.label))
        return keep_attributes(counted, self.has_attribute)

    def within(self, start: int, end: int) -> Self:
        """For these characters, as a text of their own."""
        inside = (m for m in self.rejected if start <= m.start and m.end <= end)
        return replace(self, rejected=tuple(mention.shifted(-start) for mention in inside))


COMPLETE = Coverage()


def get_coverage(doc: Doc, spans_key: str = "sc") -> Coverage:
    if spans_key not in doc.spans or not (saved := group_attrs(doc, spans_key).get("coverage")):
        return COMPLETE
    return Coverage(
        labels=None if saved["labels"] is None else frozenset(saved["labels"]),
        taught=frozenset(saved["taught"]),
        listed=frozenset(saved["listed"]),
        partial=saved["partial"],
        rejected=tuple(Mention.at(*mention) for mention in saved["rejected"]),
        attributes=None if saved.get("attributes") is None else frozenset(saved["attributes"]),
    )


def store_coverage(doc: Doc, coverage: Coverage, spans_key: str = "sc") -> None:
    """In the span group's attrs, which every DocBin keeps and a prediction replaces."""
    attrs = doc.spans[spans_key].attrs
    attrs.update(group_attrs(doc, spans_key))
    attrs.pop("coverage", None)
    if coverage != COMPLETE:
        attrs["coverage"] = {
            "labels": None if coverage.labels is None else sorted(coverage.labels),
            "taught": sorted(coverage.taught),
            "listed": sorted(coverage.listed),
            "partial": coverage.partial,
            "rejected": [[m.start, m.end, m.label] for m in coverage.rejected],
            "attributes": None if coverage.attributes is None else sorted(coverage.attributes),
        }


def set_coverage(
    doc: Doc,
    labels: Iterable[str] | None = None,
    *,
    partial: bool = False,
    rejected: Iterable[Mention] = (),
    attributes: Iterable[str] | None = None,
    spans_key: str = "sc",
) -> None:
    """Record what a Doc's gold covers, for training and for scores.

    doc: With its gold already in `doc.spans[spans_key]`.
    labels: Those that were annotated in it. An unmarked span may have any other. By default, all.
    partial: Even these labels have unmarked mentions. Such a Doc trains, and is never scored.
    rejected: Mentions that are known to be wrong.
    attributes: The names of those that were annotated in it. By default, all.
    spans_key: Where the gold is.
    """
    if spans_key not in doc.spans:
        raise InputError(f"The Doc has no gold in doc.spans[{spans_key!r}]. Put it there first.")
    for name, given in (("labels", labels), ("attributes", attributes)):
        if isinstance(given, str):
            raise InputError(f"`{name}` takes a list, such as [{given!r}].")
    found = mentions(doc, spans_key)
    used = {name for mention in found for name in mention.attributes}
    coverage = Coverage(
        labels=None if labels is None else frozenset(labels) | {m.label for m in found},
        partial=partial,
        rejected=tuple(rejected),
        attributes=None if attributes is None else frozenset(attributes) | used,
    )
    store_coverage(doc, coverage, spans_key)
