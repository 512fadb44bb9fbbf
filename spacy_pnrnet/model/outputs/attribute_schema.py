"""Maps a component's attribute names and values to and from the network's output indices."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.util import logger

from ...data.annotations.attributes import AttributeUse, Value
from ...data.annotations.coverage import Coverage
from ...data.annotations.mentions import Mention


class AttributeSchema:
    """A view of the component's `cfg`, which is what is saved."""

    def __init__(self, cfg: dict[str, Any]):
        self._cfg = cfg
        self._unused: set[str] = set()  # known attributes that the current gold never uses
        self._reported: set[str] = set()

    @property
    def values(self) -> list[list[Any]]:
        """A name and a value for each of the head's outputs. The value False means absent."""
        return self._cfg.get("attributes", [])

    @property
    def _labels(self) -> dict[str, list[str]]:
        return self._cfg.get("attribute_labels", {})

    @property
    def owners(self) -> tuple[int, ...]:
        names = list(self.describe())
        return tuple(names.index(name) for name, _ in self.values)

    def describe(self) -> dict[str, list[Value]]:
        known: dict[str, list[Value]] = {}
        for name, value in self.values:
            known.setdefault(name, []).extend([value] if value else [])
        return known

    def names_for(self, label: str) -> list[str]:
        return [name for name, labels in self._labels.items() if label in labels]

    def learn(self, use: AttributeUse) -> None:
        """Append new attributes and values, so that existing ones keep their indices."""
        self._unused = self._labels.keys() - use.counts.keys()
        for name in sorted(use.classes(self._labels)):
            pairs = ([name, value] for value in (False, *sorted(use.counts[name], key=str)))
            new = [pair for pair in pairs if pair not in self.values]
            labels = sorted({*self._labels.get(name, ()), *use.labels[name]})
            self._cfg["attributes"] = self.values + new
            self._cfg["attribute_labels"] = self._labels | {name: labels}

    def find_unknown(self, found: Iterable[Mention]) -> set[str]:
        pairs = (pair for mention in found for pair in mention.attributes.items())
        return {name for name, value in pairs if value and [name, value] not in self.values}

    def report(self, component: str, unlearned: set[str]) -> None:
        if new := unlearned - self._reported:
            self._reported |= new
            logger.warning(
                "%s does not learn the attributes %s. It learns those that are classes, and not "
                "identifiers or free text, with the values that `initialize` or `add_labels_from` "
                "saw, if `learn_attributes` is on and there is a decoder.",
                component,
                ", ".join(sorted(new)),
            )

    def targets(self, mention: Mention, coverage: Coverage) -> list[float]:
        """1 for each attribute's known value. In a pseudo-label, an omitted value is unknown."""

        def value_of(name: str) -> Value | None:
            if name in mention.attributes:
                return mention.attributes[name]
            is_annotated = coverage.has_attribute(name) and name not in self._unused
            is_gold = mention.score is None and coverage.is_annotated(mention.label)
            return False if is_annotated and is_gold else None

        wanted = {name: value_of(name) for name in self.names_for(mention.label)}
        return [float(wanted.get(name) == value) for name, value in self.values]

    def read(self, label: str, scores: Sequence[float]) -> dict[str, Value]:
        """The likeliest value of each of the label's attributes, omitting the absent ones."""
        best: dict[str, tuple[float, Value]] = {}
        for (name, value), score in zip(self.values, scores, strict=False):
            if label in self._labels[name] and (name not in best or score > best[name][0]):
                best[name] = score, value
        return {name: value for name, (_, value) in best.items() if value}
