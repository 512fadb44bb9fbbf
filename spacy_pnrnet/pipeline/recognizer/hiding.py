"""For redaction: extra mentions over the words that may be part of an identifier."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ...model.outputs.predictions import ScoredSpan
from .tagging import Found

NO_PROMISE = (
    "This redaction has no certified recall, so expect identifiers to remain in the text. "
    "`train --min-recall` certifies one. It is lost by raising --threshold, hiding fewer labels, "
    "calling `nlp.update`, or running `optimize` without the dev set as --data."
)


class ScoredDoc(NamedTuple):
    doc: Doc
    spans: list[ScoredSpan]
    word_scores: dict[str, NDArray]  # by label, each token's chance of lying in a mention

    def hiding_scores(self, labels: Sequence[str], repeats: bool) -> NDArray:
        """Returns [labels, tokens], with 1 in a predicted mention.

        With `repeats`, the other occurrences of a mention's string get at least its score.
        """
        never = numpy.zeros(len(self.doc))  # for a label that only the dev set has
        scores = numpy.array([self.word_scores.get(label, never) for label in labels])
        spans = [span for span in self.spans if span.label in labels]
        for span, start in _find_repeats(self.doc, spans) if repeats else ():
            words = scores[labels.index(span.label), start : start + span.end - span.start]
            words.clip(min=span.score, out=words)
        for span in spans:
            for start, end in span.fragments:
                scores[labels.index(span.label), start:end] = 1
        return scores


def split_by_doc(
    found: Found, spans: Sequence[list[ScoredSpan]], labels: Sequence[str]
) -> Iterator[ScoredDoc]:
    layout, _, words = found
    parts = zip(layout.given, spans, layout.token_indices, pairwise(layout.offsets), strict=True)
    for doc, own, tokens, (start, end) in parts:
        scores = numpy.zeros((len(labels), len(doc)))
        scores[:, tokens] = words[start:end].T
        yield ScoredDoc(doc, own, dict(zip(labels, scores, strict=True)))


def _find_repeats(doc: Doc, spans: Sequence[ScoredSpan]) -> Iterator[tuple[ScoredSpan, int]]:
    """Each occurrence of a mention's string, in any case, as its best mention and its start."""
    tokens = doc.to_array("LOWER").tolist()
    whole = sorted((s for s in spans if len(s.fragments) == 1), key=lambda span: span.score)
    by_string = {tuple(tokens[span.start : span.end]): span for span in whole}
    lengths = defaultdict(set)
    for string in by_string:
        lengths[string[0]].add(len(string))
    for start, token in enumerate(tokens):
        for length in lengths.get(token, ()):
            if span := by_string.get(tuple(tokens[start : start + length])):
                yield span, start


class RedactionPlan(NamedTuple):
    """What `--min-recall` chose on dev."""

    labels: list[str]
    word_threshold: float  # for the sum of a word's scores over those labels
    repeats: bool
    mention_threshold: float  # the component's, at the time
    min_recall: float
    confidence: float
    promise: str | None  # the certified recall in words, or None once the weights have changed

    def cover(self, scored: ScoredDoc) -> list[ScoredSpan]:
        """The Doc's mentions and the extra ones, in reading order.

        A word gets every label that reaches the threshold alone, so that a program which keeps
        only one label loses little. An extra mention never crosses the edge of an ordinary one.
        """
        scores = scored.hiding_scores(self.labels, self.repeats)
        wanted = scores >= self.word_threshold
        hidden = numpy.flatnonzero(scores.sum(0) >= self.word_threshold)
        wanted[scores.argmax(0)[hidden], hidden] = True
        edges: set[int] = set()
        for span in (span for span in scored.spans if span.label in self.labels):
            for start, end in span.fragments:
                wanted[self.labels.index(span.label), start:end] = False
                edges.update((start, end))
        runs: list[list[int]] = []
        for row, token in numpy.argwhere(wanted).tolist():
            if runs and runs[-1][0] == row and runs[-1][2] == token and token not in edges:
                runs[-1][2] += 1
            else:
                runs.append([row, token, token + 1])
        extra = [
            ScoredSpan(a, b, self.labels[row], min(1, scores[row, a:b].mean()), ((a, b),), {})
            for row, a, b in runs
        ]
        return sorted([*scored.spans, *extra], key=lambda span: (span.start, -span.end, span.label))
