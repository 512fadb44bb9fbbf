"""Choosing a threshold from one pass over dev data."""

from collections.abc import Sequence

from spacy.scorer import PRFScore
from spacy.training import Example

from .scorer import Mention

THRESHOLDS = [step / 20 for step in range(2, 17)]


def sweep_thresholds(examples: Sequence[Example], spans_key: str) -> dict[float, PRFScore]:
    """The score at each threshold. The examples must have been tagged at the lowest."""
    results = {threshold: PRFScore() for threshold in THRESHOLDS}
    for example in examples:
        if spans_key not in example.reference.spans:
            continue
        gold = set(map(Mention.of, example.reference.spans[spans_key]))
        spans = example.predicted.spans[spans_key]
        scored = list(zip(map(Mention.of, spans), spans.attrs["scores"].tolist(), strict=True))
        for threshold, result in results.items():
            result.score_set({mention for mention, score in scored if score >= threshold}, gold)
    return results
