"""Exact match on character offsets and label.

spaCy's span scorer drops predictions that do not fit the gold tokens, which inflates precision.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from spacy.scorer import PRFScore
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import logger, registry


class Mention(NamedTuple):
    """A span by its characters, less any whitespace at its edges."""

    start: int
    end: int
    label: str

    @classmethod
    def of(cls, span: Span) -> "Mention":
        text = span.text
        start = span.start_char + len(text) - len(text.lstrip())
        return cls(start, start + len(text.strip()), span.label_)


@registry.scorers("spacy_pnrnet.scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_spans


def score_spans(
    examples: Iterable[Example], *, spans_key: str = "sc", **unused: Any
) -> dict[str, Any]:
    """`spans_{key}_p`, `_r`, `_f` and `_per_type`, over the examples whose gold has the key.

    With no such example, the scores are None.
    """
    examples = list(examples)
    annotated = [example for example in examples if spans_key in example.reference.spans]
    prefix = f"spans_{spans_key}_"
    if not annotated:
        found = describe_annotations(example.reference for example in examples)
        logger.warning("There is no gold in doc.spans[%r] to score against. %s", spans_key, found)
        return {prefix + measure: None for measure in ("p", "r", "f", "per_type")}

    by_label: dict[str, PRFScore] = {}
    for example in annotated:
        gold = map(Mention.of, example.reference.spans[spans_key])
        predicted = map(Mention.of, example.predicted.spans.get(spans_key, ()))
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
    missed = set(gold)
    for mention in predicted:
        score = scores.setdefault(group_of(mention), PRFScore())
        if mention in missed:
            missed.remove(mention)
            score.tp += 1
        else:
            score.fp += 1
    for mention in missed:
        scores.setdefault(group_of(mention), PRFScore()).fn += 1


def total(scores: dict[str, PRFScore]) -> PRFScore:
    return sum(scores.values(), PRFScore())


def describe_annotations(docs: Iterable[Doc]) -> str:
    """A sentence on where the Docs do have spans, for errors about where they have none."""
    counts: Counter[str] = Counter()
    for doc in docs:
        counts.update({f"doc.spans[{key!r}]": len(spans) for key, spans in doc.spans.items()})
        if doc.ents:
            counts["doc.ents"] += len(doc.ents)
    if not counts:
        return "The data has no span keys and no doc.ents."
    return f"The data has: {', '.join(f'{place} ({n} spans)' for place, n in counts.items())}."
