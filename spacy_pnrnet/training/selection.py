"""Scoring a checkpoint on dev, at the threshold that suits it best."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.training import Example

from ..evaluation.threshold import THRESHOLDS, lowered_threshold, sweep_thresholds, threshold_holder
from ..mentions import Mention, ents_as_mentions, gold_mentions, mentions
from ..pipeline.loading import find_pnrnet


class DevScore(NamedTuple):
    threshold: float
    overall: PRFScore  # which chooses. In fine-tuning it counts agreement with the base too.
    annotated: PRFScore  # on the labels that people annotated


def find_tagger(nlp: Language) -> tuple[str, Any, str]:
    """The component that is scored, by name and itself, and its spans key."""
    pnrnet = find_pnrnet(nlp)
    name = pnrnet.name if pnrnet else nlp.pipe_names[-1]
    return name, nlp.get_pipe(name), nlp.get_pipe_config(name).get("spans_key", "sc")


def score_on_dev(nlp: Language, dev: Sequence[Example], from_base: Collection[str]) -> DevScore:
    _, pipe, key = find_tagger(nlp)
    with lowered_threshold(pipe, THRESHOLDS[0]):
        docs = nlp.pipe(example.predicted.copy() for example in dev)
        found = [mentions(d, key) if key in d.spans else ents_as_mentions(d) for d in docs]
    pairs = [(gold_mentions(eg.reference, key), each) for eg, each in zip(dev, found, strict=True)]

    def annotated(found: Sequence[Mention]) -> list[Mention]:
        return [mention for mention in found if mention.label not in from_base]

    results = sweep_thresholds(pairs)
    # Of equals, the middle one: a small dev set often ties over a wide range.
    best = [t for t in results if results[t].fscore == max(r.fscore for r in results.values())]
    threshold = best[len(best) // 2]
    own = sweep_thresholds((annotated(gold), annotated(found)) for gold, found in pairs)
    return DevScore(threshold, results[threshold], own[threshold])


def record_score(nlp: Language, score: DevScore) -> None:
    """Put its threshold in the component and the config, and its figures in the meta."""
    name, pipe, key = find_tagger(nlp)
    if "threshold" in (config := nlp.get_pipe_config(name)):
        config["threshold"] = threshold_holder(pipe)["threshold"] = score.threshold
    figures = score.annotated.to_dict().items()
    nlp.meta["performance"] = {f"spans_{key}_{measure}": value for measure, value in figures}
