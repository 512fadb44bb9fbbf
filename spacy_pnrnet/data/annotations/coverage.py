"""Which labels a Doc was annotated for, and so whether an unmarked span is a true negative."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from .attributes import keep_attributes
from .mentions import Mention

# The assumed share of mentions left unmarked by partial annotation, and by a term list.
_MISSED_BY_PEOPLE, _MISSED_BY_LIST = 0.5, 0.25


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """By default, people marked every mention of every label."""

    labels: frozenset[str] | None = None  # the labels that people annotated, or None for all
    partial: bool = False  # whether they marked only some of those labels' mentions
    taught: frozenset[str] = frozenset()  # labels completed by a pipeline's pseudo-labels
    listed: frozenset[str] = frozenset()  # labels partly marked by a term list
    rejected: tuple[Mention, ...] = ()  # known to be wrong
    attributes: frozenset[str] | None = None  # attributes that people annotated, or None for all
    # The attributes that a pipeline may learn, or None to decide from their values.
    learned: frozenset[str] | None = field(default=None, compare=False)

    def is_annotated(self, label: str) -> bool:
        return self.labels is None or label in self.labels

    def has_attribute(self, name: str) -> bool:
        """Whether the attribute was annotated, so that its absence from a mention is meaningful."""
        return self.attributes is None or name in self.attributes

    def is_marked(self, label: str) -> bool:
        return self.is_annotated(label) or label in self.by_machine

    def is_complete(self, label: str) -> bool:
        """Whether every mention of the label is marked, so that unmarked spans are negatives."""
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
    def is_partly_marked(self) -> bool:
        return self.partial or bool(self.listed)

    @property
    def is_by_people(self) -> bool:
        return self.labels != frozenset()

    @property
    def can_score(self) -> bool:
        """Scoring needs complete human annotation, or correct predictions would count as wrong."""
        return self.is_by_people and not self.partial

    def annotated(self, found: Iterable[Mention]) -> list[Mention]:
        """Keep only the labels and attributes that people annotated, for scoring."""
        counted = (mention for mention in found if self.is_annotated(mention.label))
        return keep_attributes(counted, self.has_attribute)

    def within(self, start: int, end: int) -> Self:
        """The coverage of this character range, with offsets relative to `start`."""
        inside = (m for m in self.rejected if start <= m.start and m.end <= end)
        return replace(self, rejected=tuple(mention.shifted(-start) for mention in inside))


COMPLETE = Coverage()
