"""Platt scaling (Platt, 1999): fits a calibration to the predictions on the dev set."""

from collections.abc import Iterable, Sequence

import numpy

from ..data.annotations.mentions import Mention
from ..pipeline.recognizer.calibration import Calibration, log_odds

_SLOPES = (0.05, 5.0)


def fit_calibration(
    pairs: Iterable[tuple[Sequence[Mention], Sequence[Mention]]],
) -> Calibration | None:
    """`pairs` are each Doc's gold and predictions. None if these are all right or all wrong."""
    from scipy.optimize import minimize
    from scipy.special import log_expit

    rows: list[tuple[float, bool]] = []
    for gold, found in pairs:
        keys = {mention.key for mention in gold}
        rows += [(log_odds(m.score), m.key in keys) for m in found if m.score is not None]
    right = sum(is_right for _, is_right in rows)
    if not 0 < right < len(rows):
        return None
    odds, marks = numpy.array(rows).T
    # Smoothed targets: with hard ones, a perfectly separated dev set would give a step function.
    targets = numpy.where(marks, (right + 1) / (right + 2), 1 / (len(rows) - right + 2))

    def loss(weights: numpy.ndarray) -> float:
        logits = weights[0] * odds + weights[1]
        return -(targets * log_expit(logits) + (1 - targets) * log_expit(-logits)).mean()

    slope, bias = minimize(loss, [1, 0], bounds=[_SLOPES, (None, None)]).x
    return Calibration(round(float(slope), 4), round(float(bias), 4))
