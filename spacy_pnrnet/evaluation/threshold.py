"""Choosing a threshold from one pass over dev data."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from spacy.scorer import PRFScore

from ..data.annotations.mentions import Key, Mention

THRESHOLDS = [step / 20 for step in range(2, 17)]


def sweep_thresholds(
    pairs: Iterable[tuple[Sequence[Mention], Sequence[Mention]]],
    thresholds: Iterable[float],
    *,
    attributes: bool = False,
) -> dict[float, PRFScore]:
    """The score at each threshold, from each Doc's gold and what was found at the lowest."""
    results = {threshold: PRFScore() for threshold in thresholds}
    for gold, found in pairs:
        expected = list_facts(gold, attributes=attributes)
        for threshold, result in results.items():
            kept = (m for m in found if m.score is None or m.score >= threshold)
            result.score_set(list_facts(kept, attributes=attributes), expected)
    return results


def list_facts(found: Iterable[Mention], *, attributes: bool) -> set[tuple[Key, str]]:
    """Each mention, and with `attributes` each of their values too, as one thing to get right."""
    return {
        (mention.key, value)
        for mention in found
        for value in ("", *(mention.attribute_values if attributes else ()))
    }


def threshold_holder(pipe: Any) -> dict[str, Any]:
    """Where the component reads it. spancat keeps its own in `cfg`."""
    if "threshold" in getattr(pipe, "cfg", ()):
        return pipe.cfg
    return vars(pipe) if hasattr(pipe, "threshold") else {"threshold": None}


@contextmanager
def lowered_threshold(pipe: Any, lowest: float) -> Iterator[None]:
    """For every label, also those with a threshold of their own."""
    holder = threshold_holder(pipe)
    lowered = {"threshold": lowest, "label_thresholds": {}}
    usual = {name: holder[name] for name in lowered if name in holder}
    holder.update({name: lowered[name] for name in usual})
    try:
        yield
    finally:
        holder.update(usual)
