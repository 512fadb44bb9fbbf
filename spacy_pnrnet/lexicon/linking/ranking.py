"""Which candidate is right, if any: a softmax over a weighted sum of the evidence for each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy


class Evidence(NamedTuple):
    """Ranking features for one id. Most compare the string with the id's closest name."""

    bias: float = 1
    cosine: float = 0
    same_key: float = 0  # equal, ignoring word order and plurals
    same_words: float = 0  # equal, ignoring case and punctuation
    string_covered: float = 0  # the share of the string's words in the name, weighted by rarity
    name_covered: float = 0
    all_covered: float = 0  # every word on each side has a similar word on the other
    other_number: float = 0  # they differ in a number or single letter: "type 1" and "type 2"
    swapped: float = 0  # the name was reached by swapping a word
    missing_cost: float = 0  # these two are from `Differences.compare`
    spelling_cost: float = 0
    less_exact: float = 0  # another id has this very string as a name
    other_case: float = 0  # a short name is in capitals, but the string is in lower case
    preferred: float = 0
    gold_name: float = 0  # the name comes from the gold, not the terminology
    gold_choice: float = 0  # the id's share of the gold's links for this exact string
    gold_uses: float = 0  # the log of how often the gold uses the id with this label
    gold_other_label: float = 0  # the gold uses the id, but never with this label
    unsuited: float = 0  # minus the log of KnowledgeBase.suits
    short_form: float = 0  # the name matches the abbreviation itself, not its long form
    borrowed: float = 0  # no name is similar, and the id comes only from other mentions
    in_document: float = 0  # the id's best score for the document's other strings
    abbreviates: float = 0  # its score for a string that may be this one's long form


Choices = Mapping[str, Evidence]  # by id

FEATURES = Evidence._fields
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


def rank(rows: Sequence[Evidence], weights: Mapping[str, float]) -> numpy.ndarray:
    """Each candidate's probability. 1 minus their sum is the probability that none is right."""
    logits = numpy.array(rows, float) @ [weights[name] for name in FEATURES]
    return numpy.exp(logits - numpy.logaddexp.reduce(logits, initial=0.0))


def fit_weights(examples: Iterable[tuple[Choices, str]]) -> dict[str, float]:
    """Fit the weights, regularised towards the defaults. An answer may not be a candidate."""
    from scipy.optimize import minimize

    blocks, answers = [], []
    for choices, answer in examples:
        # A row of zeros after the candidates stands for "none of these".
        blocks.append(numpy.array([*choices.values(), [0.0] * len(FEATURES)]))
        answers.append([*choices, answer].index(answer))
    if not blocks:
        return dict(DEFAULT_WEIGHTS)
    defaults = numpy.array([DEFAULT_WEIGHTS[name] for name in FEATURES])
    rows, sizes = numpy.concatenate(blocks), numpy.array(list(map(len, blocks)))
    starts = sizes.cumsum() - sizes
    right = starts + answers

    def loss(weights: numpy.ndarray) -> tuple[float, numpy.ndarray]:
        logits, moved = rows @ weights, weights - defaults
        logs = logits - numpy.logaddexp.reduceat(logits, starts).repeat(sizes)
        gradient = numpy.exp(logs) @ rows - rows[right].sum(0) + _PRIOR * moved
        return _PRIOR / 2 * moved @ moved - logs[right].sum(), gradient

    fitted = minimize(loss, defaults, jac=True, method="L-BFGS-B").x
    return dict(zip(FEATURES, fitted.tolist(), strict=True))
