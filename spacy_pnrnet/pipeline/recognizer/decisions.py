"""Which of the network's mentions are kept, and with what score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
from spacy.util import load_config

from ...errors import InputError
from ...model.outputs.predictions import in_reading_order
from ...network.decode import DecodedSpans
from .calibration import Calibration
from .nesting_rules import NestingRules


@dataclass(frozen=True)
class Decisions:
    threshold: float
    label_thresholds: Mapping[str, float]
    calibration: Calibration | None
    rules: NestingRules | None

    def apply(self, found: DecodedSpans, labels: Sequence[str]) -> DecodedSpans:
        """From what each query predicts to the mentions that are kept, in reading order.

        The thresholds come first, so that only a mention that is kept can remove another.
        """
        lowest = min([self.threshold, *self.label_thresholds.values()])
        raw = self.calibration.lowest_raw(lowest) if self.calibration else lowest
        found = in_reading_order(found.select(numpy.flatnonzero(found.scores >= raw)), labels)
        scores = self.calibration.apply(found.scores) if self.calibration else found.scores
        least = [self.label_thresholds.get(label, self.threshold) for label in ("", *labels)]
        kept = numpy.flatnonzero(scores >= numpy.array(least)[found.classes])
        if self.rules:
            kept = kept[self.rules.keep(found.select(kept), labels)]
        return found._replace(scores=scores).select(kept)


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


def check_label_thresholds(by_label: Mapping[str, float], labels: Sequence[str]) -> None:
    for unknown in by_label.keys() - labels:
        raise InputError(
            f"The setting `label_thresholds` names {unknown!r}, which is not among the "
            f"labels: {', '.join(labels)}."
        )


def read_chosen_thresholds(folder: Path, labels: Sequence[str]) -> list[Any] | None:
    """From the config of a pipeline that was saved with format 3, if every label has its own."""
    if not (path := folder.parent / "config.cfg").is_file():
        return None
    saved = load_config(path, interpolate=True)["components"].get(folder.name, {})
    by_label = dict(saved.get("label_thresholds", ()))
    return [saved["threshold"], by_label] if by_label.keys() == set(labels) else None
