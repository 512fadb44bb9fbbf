"""Scoring during training: on dev at the best threshold, or else on a sample of the gold."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...data.annotations.attributes import keep_attributes
from ...data.annotations.mentions import Mention
from ...data.annotations.span_groups import get_coverage, gold_mentions, predicted_mentions
from ...data.tokenizer import untagged_copy
from ...evaluation.threshold import THRESHOLDS, lowered_threshold, sweep_thresholds
from ...pipeline.loading import find_span_pipe
from ...util.progress import track

_SAMPLE_CHARACTERS, _SAMPLE_MENTIONS = 18_000, 100
# Augmentation and self-training lose some recall of the training gold. A failed run loses far more.
_RECALL_THAT_MAY_GO = 0.15
Pair = tuple[list[Mention], list[Mention]]


class DevScore(NamedTuple):
    """F1 on dev, or without dev the recall of the training gold. Attributes count too."""

    value: float  # chooses the checkpoint. In fine-tuning, agreement with the base counts too
    learned: float  # the same, on only the labels that people annotated
    threshold: float
    figures: dict[str, float]  # P, R and F1 on dev's mentions, if there is a dev set

    def __str__(self) -> str:
        if not self.figures:
            return f"{self.value:.0%} of the training mentions found"
        f1 = self.figures["f"]
        joint = f", and {100 * self.learned:.2f} with attributes" if self.learned != f1 else ""
        return f"dev F1 {100 * f1:.2f}{joint}"

    def has_risen_from(self, start: "DevScore", *, may_tie: bool) -> bool:
        """It may tie where dev cannot show a new label."""
        if not self.figures:
            return self.learned > max(start.learned - _RECALL_THAT_MAY_GO, 0)
        return self.learned > start.learned or (may_tie and self.learned == start.learned > 0)

    def is_no_worse_than(self, other: "DevScore") -> bool:
        allowance = 0 if self.figures else _RECALL_THAT_MAY_GO
        return self.value > 0 and self.value >= other.value - allowance


class DevSet:
    def __init__(self, dev: Sequence[Doc], train: Sequence[Doc], threshold: float | None):
        """A `threshold` is used as it is. Without dev there must be one."""
        self.is_held_out, self.threshold = bool(dev), threshold
        self.docs = dev or _sample(train)

    def compare(self, nlp: Language, lowest: float) -> list[Pair]:
        """Each Doc's gold, and its predictions for the labels that were annotated in it."""
        _, pipe, key = find_span_pipe(nlp)
        pairs = []
        with lowered_threshold(pipe, lowest):
            tagged = nlp.pipe(untagged_copy(nlp, doc) for doc in track(self.docs, "Scoring"))
            for gold, doc in zip(self.docs, tagged, strict=True):
                found = predicted_mentions(doc, key)
                is_marked = get_coverage(gold, key).is_marked
                pairs.append((gold_mentions(gold, key), [m for m in found if is_marked(m.label)]))
        return pairs

    def evaluate(self, nlp: Language) -> DevScore:
        _, pipe, key = find_span_pipe(nlp)
        pairs = self.compare(nlp, self.threshold or THRESHOLDS[0])
        names = {name for gold, _ in pairs for mention in gold for name in mention.attributes}
        names &= set(getattr(pipe, "attributes", ()))
        marked, annotated = [], []
        for doc, (gold, found) in zip(self.docs, pairs, strict=True):
            coverage = get_coverage(doc, key)
            # A base spells out the attributes that it marked, even where they are absent.
            spelled = {name for mention in gold for name in mention.attributes}
            here = {name for name in names if coverage.has_attribute(name) or name in spelled}
            gold, found = (keep_attributes(side, here.__contains__) for side in (gold, found))
            if not self.is_held_out:
                gold = [m for m in gold if (m.score or 1) >= 0.5]
            marked.append((gold, found))
            annotated.append((coverage.annotated(gold), coverage.annotated(found)))
        tried = [self.threshold] if self.threshold else THRESHOLDS
        scores, own = (sweep_thresholds(p, tried, attributes=True) for p in (marked, annotated))
        # A small dev set often ties over a wide range of thresholds, so take the middle one.
        equals = [t for t in tried if scores[t].fscore == max(s.fscore for s in scores.values())]
        best = equals[len(equals) // 2]
        if not self.is_held_out:
            learned = own[best] if own[best].tp + own[best].fn else scores[best]
            return DevScore(scores[best].recall, learned.recall, best, {})
        figures = sweep_thresholds(annotated, [best])[best].to_dict()
        return DevScore(scores[best].fscore, own[best].fscore, best, figures)


def _sample(train: Sequence[Doc]) -> list[Doc]:
    """Quick to tag, but with enough mentions that a few misses do not undo a round."""
    marked = [doc for doc in train if any(doc.spans.values())]
    counts = [sum(map(len, doc.spans.values())) for doc in marked]
    step = 1 + sum(len(doc.text) for doc in marked) // _SAMPLE_CHARACTERS
    while step > 1 and sum(counts[::step]) < _SAMPLE_MENTIONS:
        step //= 2
    return marked[::step]
