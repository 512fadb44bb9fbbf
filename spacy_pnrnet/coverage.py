"""What a Doc's gold covers, and so what an unmarked span in it may be."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from spacy.tokens import Doc

from .errors import InputError
from .mentions import Mention, group_attrs


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """By default, people marked every mention of every label."""

    labels: frozenset[str] | None = None  # those that people annotated, or None for all
    partial: bool = False  # whether they marked only some of those labels' mentions
    taught: frozenset[str] = frozenset()  # those whose other mentions a pipeline has marked
    listed: frozenset[str] = frozenset()  # those of which a term list has marked some
    rejected: tuple[Mention, ...] = ()  # known to be wrong

    def is_annotated(self, label: str) -> bool:
        return self.labels is None or label in self.labels

    def is_marked(self, label: str) -> bool:
        return self.is_annotated(label) or label in self.by_machine

    def is_complete(self, label: str) -> bool:
        """Whether an unmarked span is known not to have it."""
        return label in self.taught or (self.is_annotated(label) and not self.partial)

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
        """Those that a score counts."""
        return [mention for mention in found if self.is_annotated(mention.label)]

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
        }


def set_coverage(
    doc: Doc,
    labels: Iterable[str] | None = None,
    *,
    partial: bool = False,
    rejected: Iterable[Mention] = (),
    spans_key: str = "sc",
) -> None:
    """Record what a Doc's gold covers, for training and for scores.

    doc: With its gold already in `doc.spans[spans_key]`.
    labels: Those that were annotated in it. An unmarked span may have any other. By default, all.
    partial: Even these labels have unmarked mentions. Such a Doc trains, and is never scored.
    rejected: Mentions that are known to be wrong.
    spans_key: Where the gold is.
    """
    if spans_key not in doc.spans:
        raise InputError(f"The Doc has no gold in doc.spans[{spans_key!r}]. Put it there first.")
    if isinstance(labels, str):
        raise InputError(f"`labels` takes a list, such as [{labels!r}].")
    used = {span.label_ for span in doc.spans[spans_key]}
    named = None if labels is None else frozenset(labels) | used
    store_coverage(
        doc, Coverage(labels=named, partial=partial, rejected=tuple(rejected)), spans_key
    )
