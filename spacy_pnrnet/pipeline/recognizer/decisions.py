"""Which of the network's mentions are kept, and with what score."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from ...errors import InputError
from ...model.outputs.predictions import in_reading_order
from ...network.decode import DecodedSpans
from .calibration import Calibration
from .nesting_rules import WHOLE_SCORE, NestingRules


@dataclass(frozen=True)
class Decisions:
    threshold: float
    label_thresholds: Mapping[str, float]
    calibration: Calibration | None
    shape: NestingRules | None

    @property
    def lowest_raw_score(self) -> float:
        lowest = min([self.threshold, *self.label_thresholds.values()])
        raw = self.calibration.lowest_raw(lowest) if self.calibration else lowest
        return min(raw, WHOLE_SCORE) if self.shape else raw

    def apply(self, found: DecodedSpans, labels: Sequence[str]) -> DecodedSpans:
        """From what each query names to the mentions that are kept, in reading order.

        Thresholds come last, so that one pass at a low threshold shows what any others would keep.
        """
        found = found.select(numpy.flatnonzero(found.scores >= self.lowest_raw_score))
        found = in_reading_order(found, labels)
        kept = self.shape.keep(found, labels) if self.shape else True
        if self.calibration:
            found = found._replace(scores=self.calibration.apply(found.scores))
        least = [self.label_thresholds.get(label, self.threshold) for label in ("", *labels)]
        return found.select(kept & (found.scores >= numpy.array(least)[found.classes]))


def read_thresholds(
    threshold: float, by_label: Mapping[str, float] | Iterable[Sequence[Any]]
) -> dict[str, float]:
    """Check the two settings, and return the second as a dict."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The setting `threshold` must be in [0, 1], not {threshold}.")
    pairs = list(by_label.items() if isinstance(by_label, Mapping) else by_label)
    for pair in pairs:
        if not (len(pair) == 2 and isinstance(pair[1], int | float) and 0 <= pair[1] <= 1):
            raise InputError(
                f"The setting `label_thresholds` gives labels numbers in [0, 1], not {pair!r}. "
                'A config cannot have ":" or "=" in a key, so give such labels as [["a:b", 0.1]].'
            )
    return {label: float(value) for label, value in pairs}


def as_setting(by_label: Mapping[str, float]) -> dict[str, float] | list[list[Any]]:
    """`label_thresholds` in a form that a saved config gives back, whatever the labels are."""
    is_plain = all(label.isidentifier() for label in by_label)
    return dict(by_label) if is_plain else [list(pair) for pair in by_label.items()]


def require_known(by_label: Mapping[str, float], labels: Collection[str]) -> None:
    if unknown := by_label.keys() - labels:
        raise InputError(
            f"The setting `label_thresholds` names {min(unknown)!r}, which is not among the "
            f"labels: {', '.join(labels)}."
        )
