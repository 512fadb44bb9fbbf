"""Which candidate is right, if any: a softmax over a weighted sum of the evidence for each."""

from collections.abc import Mapping, Sequence

import numpy

from .candidates import Evidence

# What the rest of the document says of an id. See `linking`.
CONTEXT = ("in_document", "abbreviates", "shortens", "borrowed", "short_form")
FEATURES = ("bias", *Evidence._fields, *CONTEXT)
DEFAULT_WEIGHTS = {
    "bias": -7.0,
    "cosine": 4.0,
    "same_key": 1.5,
    "same_words": 1.0,
    "string_covered": 2.0,
    "name_covered": 2.0,
    "all_covered": 1.0,
    "name_inside": 0.5,
    "last_word": 0.5,
    "other_number": -1.0,
    "swapped": -0.5,
    "loose_short": -2.0,
    "other_case": -1.0,
    "preferred": 0.3,
    "gold_name": 0.0,
    "gold_choice": 3.0,
    "gold_uses": 0.3,
    "gold_other_label": -2.0,
    "unsuited": -1.0,
    "in_document": 1.5,
    "abbreviates": 3.0,
    "shortens": 1.0,
    "borrowed": 3.0,
    "short_form": -2.0,
}
# How firmly fitting holds each weight to its default, in strings' worth of evidence.
_PRIOR = 2.0


def rank(features: numpy.ndarray, weights: Mapping[str, float]) -> numpy.ndarray:
    """Each candidate's probability. What they lack of 1 is the chance that none is right.

    features: (candidates, FEATURES)
    """
    logits = features @ [weights[name] for name in FEATURES]
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0.0))


def fit_weights(
    features: Sequence[numpy.ndarray], answers: Sequence[int | None]
) -> dict[str, float]:
    """The likeliest weights, near the defaults.

    features: For each string, (candidates, FEATURES).
    answers: The place of its right candidate, or None.
    """
    from scipy.optimize import minimize

    if not features:
        return dict(DEFAULT_WEIGHTS)
    defaults = numpy.array([DEFAULT_WEIGHTS[name] for name in FEATURES])
    # A row of zeros, after each string's candidates, stands for none.
    rows = numpy.concatenate([numpy.pad(each, ((0, 1), (0, 0))) for each in features])
    sizes = numpy.array([len(each) + 1 for each in features])
    starts = sizes.cumsum() - sizes
    right = starts + [len(f) if a is None else a for f, a in zip(features, answers, strict=True)]

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        logits, moved = rows @ weights, weights - defaults
        logs = logits - numpy.logaddexp.reduceat(logits, starts).repeat(sizes)
        gradient = numpy.exp(logs) @ rows - rows[right].sum(0) + _PRIOR * moved
        return _PRIOR / 2 * moved @ moved - logs[right].sum(), gradient

    fitted = minimize(loss, defaults, jac=True, method="L-BFGS-B").x
    return dict(zip(FEATURES, fitted.tolist(), strict=True))
