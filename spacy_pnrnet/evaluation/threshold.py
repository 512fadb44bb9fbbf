"""Choosing a threshold from one pass over dev data."""

from collections.abc import Sequence

from spacy.scorer import PRFScore
from spacy.training import Example

from ..mentions import gold_mentions, mentions

THRESHOLDS = [step / 20 for step in range(2, 17)]


def sweep_thresholds(examples: Sequence[Example], spans_key: str) -> dict[float, PRFScore]:
    """The score at each threshold. The examples must have been tagged at the lowest."""
    results = {threshold: PRFScore() for threshold in THRESHOLDS}
    for example in examples:
        if spans_key not in example.reference.spans:
            continue
        gold = {mention.key for mention in gold_mentions(example.reference, spans_key)}
        found = mentions(example.predicted, spans_key)
        for threshold, result in results.items():
            result.score_set(
                {m.key for m in found if m.score is None or m.score >= threshold}, gold
            )
    return results
