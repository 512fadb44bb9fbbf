"""Exact match on character offsets and label.

spaCy's span scorer drops predictions that do not fit the gold tokens, which inflates precision.
"""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import logger, registry

from ..coverage import get_coverage
from ..mentions import Mention, describe_annotations, gold_mentions, mentions


@registry.scorers("spacy_pnrnet.scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_spans


def score_spans(
    examples: Iterable[Example], *, spans_key: str = "sc", **unused: Any
) -> dict[str, Any]:
    """`spans_{key}_p`, `_r`, `_f` and `_per_type`, over the examples whose gold has the key.

    Partial gold and labels that nobody annotated do not count. With no gold, the scores are None.
    """
    examples = list(examples)
    annotated = [example for example in examples if spans_key in example.reference.spans]
    annotated = [eg for eg in annotated if get_coverage(eg.reference, spans_key).can_score]
    prefix = f"spans_{spans_key}_"
    if not annotated:
        found = describe_annotations(example.reference for example in examples)
        logger.warning("There is no gold in doc.spans[%r] to score against. %s", spans_key, found)
        return {prefix + measure: None for measure in ("p", "r", "f", "per_type")}

    by_label: dict[str, PRFScore] = {}
    for example in annotated:
        coverage = get_coverage(example.reference, spans_key)
        gold = coverage.annotated(gold_mentions(example.reference, spans_key))
        predicted = coverage.annotated(mentions(example.predicted, spans_key))
        tally(gold, predicted, lambda mention: mention.label, by_label)
    per_type = {label: by_label[label].to_dict() for label in sorted(by_label)}
    scores = {**total(by_label).to_dict(), "per_type": per_type}
    return {prefix + measure: value for measure, value in scores.items()}


def tally(
    gold: Iterable[Mention],
    predicted: Iterable[Mention],
    group_of: Callable[[Mention], str],
    scores: dict[str, PRFScore],
) -> None:
    """Add one Doc to each group's score. A prediction made twice is wrong the second time."""
    missed = {mention.key: mention for mention in gold}
    for mention in predicted:
        score = scores.setdefault(group_of(mention), PRFScore())
        if missed.pop(mention.key, None):
            score.tp += 1
        else:
            score.fp += 1
    for mention in missed.values():
        scores.setdefault(group_of(mention), PRFScore()).fn += 1


def total(scores: dict[str, PRFScore]) -> PRFScore:
    return sum(scores.values(), PRFScore())
