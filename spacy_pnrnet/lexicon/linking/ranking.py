"""Which candidate is right, if any: a softmax over a weighted sum of the evidence for each."""

from collections.abc import Iterable, Mapping, Sequence

import numpy

from .candidates import Evidence
from .context import Support

Row = tuple[float, ...]  # one for each of FEATURES
Choices = dict[str, Row]  # by id

# "short_form": the name matches the abbreviation itself, not its long form.
# "borrowed": no name is similar, and the id comes only from other mentions in the document.
FEATURES = ("bias", *Evidence._fields, "short_form", "borrowed", *Support._fields)
# Fitted by `benchmarks.linking --fit`, and rounded. The last seven were set by judgement.
DEFAULT_WEIGHTS = {
    "bias": -7.7,
    "cosine": 4.3,
    "same_key": 0.0,
    "same_words": 1.6,
    "string_covered": 2.8,
    "name_covered": 0.1,
    "all_covered": 1.5,
    "other_number": -1.4,
    "swapped": -0.6,
    "missing_cost": -0.2,
    "spelling_cost": -0.9,
    "preferred": 0.3,
    "short_form": -2.6,
    "borrowed": 3.3,
    "in_document": 3.0,
    "abbreviates": 3.1,
    "less_exact": -2.0,
    "other_case": -1.0,
    "unsuited": -1.0,
    "gold_name": 0.0,
    "gold_choice": 3.0,
    "gold_uses": 0.3,
    "gold_other_label": -2.0,
}
# The strength of the L2 penalty that pulls each weight to its default, in training examples.
_PRIOR = 2.0


def make_row(evidence: Evidence | None, is_short_form: bool = False) -> Row:
    own = evidence or [0.0] * len(Evidence._fields)
    return (1.0, *own, is_short_form, evidence is None, *Support())


def rank(rows: Sequence[Row], weights: Mapping[str, float]) -> numpy.ndarray:
    """Each candidate's probability. 1 minus their sum is the probability that none is right."""
    logits = numpy.array(rows) @ [weights[name] for name in FEATURES]
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0.0))


def fit_weights(
    examples: Iterable[tuple[Choices, str]], start: Mapping[str, float] = DEFAULT_WEIGHTS
) -> dict[str, float]:
    """Fit the weights, regularised towards `start`. An example's answer may not be a candidate."""
    from scipy.optimize import minimize

    blocks, answers = [], []
    for choices, answer in examples:
        # A row of zeros after the candidates stands for "none of these".
        blocks.append(numpy.array([*choices.values(), [0.0] * len(FEATURES)]))
        answers.append([*choices, answer].index(answer))
    if not blocks:
        return dict(start)
    defaults, rows = numpy.array([start[name] for name in FEATURES]), numpy.concatenate(blocks)
    sizes = numpy.array(list(map(len, blocks)))
    starts = sizes.cumsum() - sizes
    right = starts + answers

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        logits, moved = rows @ weights, weights - defaults
        logs = logits - numpy.logaddexp.reduceat(logits, starts).repeat(sizes)
        gradient = numpy.exp(logs) @ rows - rows[right].sum(0) + _PRIOR * moved
        return _PRIOR / 2 * moved @ moved - logs[right].sum(), gradient

    fitted = minimize(loss, defaults, jac=True, method="L-BFGS-B").x
    return dict(zip(FEATURES, fitted.tolist(), strict=True))
