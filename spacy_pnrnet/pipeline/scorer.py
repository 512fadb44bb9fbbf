"""Exact match on label and on the characters of every fragment.

spaCy's span scorer drops predictions that do not fit the gold tokens, which inflates precision.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import logger, registry

from ..data.annotations.attributes import AttributeUse, keep_attributes
from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import (
    describe_annotations,
    get_coverage,
    gold_mentions,
    mentions,
)


@registry.scorers("spacy_pnrnet.scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_spans


def score_spans(
    examples: Iterable[Example], *, spans_key: str = "sc", **unused: Any
) -> dict[str, Any]:
    """`spans_{key}_p`, `_r`, `_f` and `_per_type`, over the examples whose gold has the key.

    Partial gold and labels that nobody annotated do not count. With no gold, the scores are None.
    Gaps add `_discontinuous_f`, attributes add `_attributes_f` and `_per_attribute`, and
    identifiers on both sides add `_ids_f`.
    """
    examples = list(examples)
    annotated = [example for example in examples if spans_key in example.reference.spans]
    annotated = [eg for eg in annotated if get_coverage(eg.reference, spans_key).can_score]
    prefix = f"spans_{spans_key}_"
    if not annotated:
        found = describe_annotations(example.reference for example in examples)
        logger.warning("There is no gold in doc.spans[%r] to score against. %s", spans_key, found)
        return {prefix + measure: None for measure in ("p", "r", "f", "per_type")}

    pairs = []
    for example in annotated:
        sides = gold_mentions(example.reference, spans_key), mentions(example.predicted, spans_key)
        pairs.append([*map(get_coverage(example.reference, spans_key).annotated, sides)])
    known = {name for _, predicted in pairs for mention in predicted for name in mention.attributes}
    learned = (get_coverage(example.reference, spans_key).learned for example in annotated)
    names = AttributeUse.of(zip((gold for gold, _ in pairs), learned, strict=True)).classes(known)

    by_label: dict[str, PRFScore] = {}
    by_shape: dict[str, PRFScore] = {}
    by_value: dict[str, PRFScore] = {}
    ids = PRFScore()
    for pair in pairs:
        gold, predicted = (keep_attributes(side, names.__contains__) for side in pair)
        tally(gold, predicted, lambda mention: mention.label, by_label)
        tally(gold, predicted, shape_of, by_shape)
        tally_attributes(gold, predicted, by_value)
        ids += score_ids(gold, predicted)
    scores: dict[str, Any] = {**total(by_label).to_dict(), "per_type": _rows(by_label)}
    if "discontinuous" in by_shape:
        scores["discontinuous_f"] = by_shape["discontinuous"].fscore
    if by_value:
        scores |= {"attributes_f": total(by_value).fscore, "per_attribute": _rows(by_value)}
    if has_both_sides(ids):
        scores["ids_f"] = ids.fscore
    return {prefix + measure: value for measure, value in scores.items()}


def _rows(scores: dict[str, PRFScore]) -> dict[str, dict[str, float]]:
    return {name: scores[name].to_dict() for name in sorted(scores)}


def shape_of(mention: Mention) -> str:
    return "discontinuous" if mention.gaps else "continuous"


def score_ids(gold: Sequence[Mention], predicted: Sequence[Mention]) -> PRFScore:
    """Score one Doc's links on offsets, label and id. Predictions with no id are ignored.

    A gold mention with no id may just not have been linked, so it and its prediction are ignored.
    So is a Doc whose gold mentions all lack ids.
    """
    score, unlinked = PRFScore(), {mention.key for mention in gold if not mention.kb_id}
    if not gold or any(mention.kb_id for mention in gold):
        expected, found = (
            {(m.key, m.kb_id) for m in side if m.kb_id and m.key not in unlinked}
            for side in (gold, predicted)
        )
        score.score_set(found, expected)
    return score


def has_both_sides(score: PRFScore) -> bool:
    return bool(score.tp or (score.fp and score.fn))


def tally_attributes(
    gold: Iterable[Mention], predicted: Iterable[Mention], scores: dict[str, PRFScore]
) -> None:
    """Add one Doc to each attribute value's score. A value is correct only if its mention is."""
    expected, found = (
        {(mention.key, value) for mention in side for value in mention.attribute_values}
        for side in (gold, predicted)
    )
    for fact in expected | found:
        score = scores.setdefault(fact[1], PRFScore())
        score.score_set(found & {fact}, expected & {fact})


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
