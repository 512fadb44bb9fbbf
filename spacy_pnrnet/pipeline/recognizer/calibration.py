"""Calibration: a monotonic map from the network's scores to the probability of being correct."""

import math
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from ...errors import InputError

# A score of 0 or 1 has no log-odds.
_MARGIN = 1e-6


def log_odds(scores: Any) -> Any:
    """Takes a score or an array of scores."""
    scores = numpy.minimum(numpy.maximum(scores, _MARGIN, dtype=float), 1 - _MARGIN)
    return numpy.log(scores / (1 - scores))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: sigmoid(slope * log_odds(score) + bias)."""

    slope: float
    bias: float

    def __post_init__(self) -> None:
        if not (0 < self.slope < math.inf and math.isfinite(self.bias)):
            raise InputError(f"{self} needs finite numbers, and a slope above 0.")

    def __call__(self, score: float) -> float:
        return float(self.apply(numpy.array(score)))

    def apply(self, scores: NDArray) -> NDArray[numpy.float32]:
        """Returns float32, as a Doc stores scores, so a threshold acts the same on both."""
        return _sigmoid(self.slope * log_odds(scores) + self.bias).astype(numpy.float32)

    def lowest_raw(self, threshold: float) -> float:
        """No raw score below this reaches the threshold."""
        if 0.99 * threshold <= max(self(0), _MARGIN):
            return 0.0
        return 0.99 * _sigmoid((log_odds(0.99 * threshold) - self.bias) / self.slope)


def _sigmoid(values: Any) -> Any:
    return numpy.exp(-numpy.logaddexp(0, -values))
