"""Scoring a checkpoint: on dev at the threshold that suits it best, or by a rule without one."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.training import Example

from ..annotations.attributes import keep_attributes
from ..annotations.mentions import Mention
from ..annotations.span_groups import ents_as_mentions, get_coverage, gold_mentions, mentions
from ..evaluation.threshold import THRESHOLDS, lowered_threshold, sweep_thresholds, threshold_holder
from ..pipeline.loading import find_pnrnet

THRESHOLD_WITHOUT_DEV = 0.3
_SAMPLE_TOKENS = 3000
# Noise and plain text cost some of what was memorised, and a run that has gone astray far more.
_RECALL_THAT_MAY_GO = 0.15


class Score(NamedTuple):
    threshold: float
    # Which chooses: over mentions and attributes. In fine-tuning, agreement with the base too.
    merit: float
    learned: float  # which must rise: the same, on the labels that people annotated
    figures: PRFScore | None  # on dev's mentions


def find_tagger(nlp: Language) -> tuple[str, Any, str]:
    """The component that is scored, by name and itself, and its spans key."""
    pnrnet = find_pnrnet(nlp)
    name = pnrnet.name if pnrnet else nlp.pipe_names[-1]
    return name, nlp.get_pipe(name), nlp.get_pipe_config(name).get("spans_key", "sc")


class Judge:
    """Without dev, it can only tell whether a pipeline finds the mentions that it was taught."""

    def __init__(
        self,
        train: Sequence[Example],
        dev: Sequence[Example],
        threshold: float | None = None,
        known: Sequence[str] = (),
    ):
        self.has_dev, self.threshold = bool(dev), threshold or THRESHOLD_WITHOUT_DEV
        marked = [example for example in train if any(example.reference.spans.values())]
        self._examples = dev or marked[:: 1 + sum(map(len, marked)) // _SAMPLE_TOKENS]
        self.dev_mentions = sum(len(group) for eg in dev for group in eg.reference.spans.values())
        # Dev cannot show that a base has learned a new label that dev lacks.
        self._lacks_labels = bool(_labels_in(train).difference(known, _labels_in(dev)))

    def score(self, nlp: Language) -> Score:
        _, pipe, key = find_tagger(nlp)
        with lowered_threshold(pipe, THRESHOLDS[0] if self.has_dev else self.threshold):
            docs = nlp.pipe(example.predicted.copy() for example in self._examples)
            found = [mentions(d, key) if key in d.spans else ents_as_mentions(d) for d in docs]
        marked: list[tuple[list[Mention], list[Mention]]] = []
        annotated = []
        golds = [gold_mentions(example.reference, key) for example in self._examples]
        names = _attributes_in(chain(*golds)).intersection(getattr(pipe, "attributes", ()))
        for example, gold, each in zip(self._examples, golds, found, strict=True):
            coverage = get_coverage(example.reference, key)
            # A base spells out the attributes that it marked, even where they are absent.
            here = names & {*filter(coverage.has_attribute, names), *_attributes_in(gold)}
            gold, each = (keep_attributes(side, here.__contains__) for side in (gold, each))
            if not self.has_dev:
                gold = [m for m in gold if coverage.is_annotated(m.label) or (m.score or 1) >= 0.5]
            marked.append((gold, [m for m in each if coverage.is_marked(m.label)]))
            annotated.append((coverage.annotated(gold), coverage.annotated(each)))
        results, own = (sweep_thresholds(pairs, attributes=True) for pairs in (marked, annotated))
        if not self.has_dev:
            everything, ours = results[THRESHOLDS[0]], own[THRESHOLDS[0]]
            learned = ours if ours.tp + ours.fn else everything
            return Score(self.threshold, everything.recall, learned.recall, None)
        # Of equals, the middle one: a small dev set often ties over a wide range.
        best = [t for t in results if results[t].fscore == max(r.fscore for r in results.values())]
        threshold = best[len(best) // 2]
        figures = (sweep_thresholds(annotated) if names else own)[threshold]
        return Score(threshold, results[threshold].fscore, own[threshold].fscore, figures)

    def has_learned(self, score: Score, start: float) -> bool:
        if self.has_dev:
            return score.learned > start or (self._lacks_labels and score.learned == start > 0)
        return score.learned > 0 and score.learned >= start

    def is_no_worse(self, score: Score, merit: float) -> bool:
        return score.merit > 0 and score.merit >= merit - _RECALL_THAT_MAY_GO * (not self.has_dev)

    def describe(self, score: Score) -> str:
        if score.figures is not None:
            joint = f", and {100 * score.learned:.2f} with attributes"
            mentions_f1 = score.figures.fscore
            return f"dev F1 {100 * mentions_f1:.2f}" + joint * (score.learned != mentions_f1)
        return f"finds {score.merit:.0%} of the training mentions"

    def record(self, nlp: Language, score: Score) -> None:
        """Put its threshold in the component and the config, and its figures in the meta."""
        name, pipe, key = find_tagger(nlp)
        if "threshold" in (config := nlp.get_pipe_config(name)):
            config["threshold"] = threshold_holder(pipe)["threshold"] = score.threshold
        figures = score.figures.to_dict().items() if score.figures is not None else ()
        nlp.meta["performance"] = {f"spans_{key}_{measure}": value for measure, value in figures}


def _labels_in(examples: Sequence[Example]) -> set[str]:
    groups = (group for example in examples for group in example.reference.spans.values())
    return {span.label_ for group in groups for span in group}


def _attributes_in(found: Iterable[Mention]) -> set[str]:
    return {name for mention in found for name in mention.attributes}
