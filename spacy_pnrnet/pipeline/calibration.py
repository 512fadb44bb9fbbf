"""A monotone map from the network's scores to how often such mentions are right."""

import math
from dataclasses import dataclass

import numpy

from ..errors import InputError

# A score of 0 or 1 has no log-odds.
_MARGIN = 1e-6


def log_odds(score: float) -> float:
    score = min(max(score, _MARGIN), 1 - _MARGIN)
    return math.log(score / (1 - score))


@dataclass(frozen=True)
class Calibration:
    """Platt's: sigmoid(slope * log_odds(score) + bias)."""

    slope: float
    bias: float

    def __post_init__(self) -> None:
        if not (0 < self.slope < math.inf and math.isfinite(self.bias)):
            raise InputError(f"{self} needs finite numbers, and a slope above 0.")

    def __call__(self, score: float) -> float:
        """Rounded as a Doc stores it, so that a threshold gives the same before and after."""
        return float(numpy.float32(_sigmoid(self.slope * log_odds(score) + self.bias)))

    def lowest_raw(self, threshold: float) -> float:
        """No raw score below this reaches the threshold."""
        if 0.99 * threshold <= max(self(0), _MARGIN):
            return 0.0
        return 0.99 * _sigmoid((log_odds(0.99 * threshold) - self.bias) / self.slope)


def _sigmoid(value: float) -> float:
    small = math.exp(-abs(value))
    return (1 if value >= 0 else small) / (1 + small)
