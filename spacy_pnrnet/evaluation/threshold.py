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
    """The score at each threshold, from each Doc's gold and its predictions at the lowest one."""
    results = {threshold: PRFScore() for threshold in thresholds}
    for gold, found in pairs:
        expected = list_facts(gold, attributes=attributes)
        for threshold, result in results.items():
            kept = (m for m in found if m.score is None or m.score >= threshold)
            result.score_set(list_facts(kept, attributes=attributes), expected)
    return results


def list_facts(found: Iterable[Mention], *, attributes: bool) -> set[tuple[Key, str]]:
    """The items to score: each mention, and with `attributes` each of its attribute values."""
    return {
        (mention.key, value)
        for mention in found
        for value in ("", *(mention.attribute_values if attributes else ()))
    }


def threshold_holder(pipe: Any) -> dict[str, Any]:
    """The dict that holds the component's threshold. For spancat, that is `cfg`."""
    if "threshold" in getattr(pipe, "cfg", ()):
        return pipe.cfg
    return vars(pipe) if hasattr(pipe, "threshold") else {"threshold": None}


@contextmanager
def lowered_threshold(pipe: Any, lowest: float) -> Iterator[None]:
    """Temporarily set the threshold to `lowest`, overriding any per-label thresholds."""
    holder = threshold_holder(pipe)
    lowered = {"threshold": lowest, "label_thresholds": {}}
    usual = {name: holder[name] for name in lowered if name in holder}
    holder.update({name: lowered[name] for name in usual})
    try:
        yield
    finally:
        holder.update(usual)
