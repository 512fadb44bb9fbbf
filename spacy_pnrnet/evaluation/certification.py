"""Choosing the word threshold for redaction, so that a recall holds on new text."""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from wasabi import msg

from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import gold_mentions
from ..data.corpus.split.near_copies import find_originals
from ..data.tokenizer import untagged_copy
from ..errors import InputError
from ..pipeline.loading import find_span_pipe
from ..pipeline.recognizer.hiding import RedactionPlan, ScoredDoc
from ..util.progress import track
from .recall_bound import GoldWords

# From 1e-30 to 1, in steps of about 12%. The first hides practically everything.
_THRESHOLDS = [float(f"{10 ** (step / 20):.2g}") for step in range(-600, 1)]


def drop_copies(dev: Sequence[Doc], train: Sequence[Doc] = ()) -> list[Doc]:
    """Dev without near-copies of its own or of `train`, which would make the bound too hopeful."""
    originals = find_originals([doc.text for doc in (*train, *dev)])
    docs = [doc for i, doc in enumerate(dev, len(train)) if originals[i] == i]
    if copies := len(dev) - len(docs):
        msg.info(f"{copies:,} dev documents are near-copies of others, and cannot certify a recall")
    return docs


def require_enough_gold(
    dev: Sequence[Doc], key: str, labels: Sequence[str], min_recall: float, confidence: float
) -> None:
    gold = GoldWords(dev, [_having(gold_mentions(doc, key), labels) for doc in dev])
    if (needed := gold.documents_needed(min_recall, confidence)) > gold.documents:
        mentions = math.ceil(needed * max(1, gold.mentions / max(1, gold.documents)))
        raise InputError(
            f"The dev set is too small to certify a recall of {min_recall:g} with "
            f"{_percent(confidence)} confidence. It has {gold.mentions:,} mentions of "
            f"{', '.join(labels)} in {gold.documents:,} documents, and needs at least "
            f"{mentions:,} mentions in {needed:,} documents. Enlarge it, or lower --min-recall."
        )


def score_docs(nlp: Language, docs: Sequence[Doc]) -> list[ScoredDoc]:
    """The other components run first, since pnrnet may read what they write."""
    name, pipe, _ = find_span_pipe(nlp)
    copies = (pipe.split_tokens(untagged_copy(nlp, doc)) for doc in track(docs, "Certifying"))
    later = nlp.pipe_names[nlp.pipe_names.index(name) :]
    return list(pipe.score_words(nlp.pipe(copies, disable=later)))


def certify(
    nlp: Language, dev: Sequence[Doc], labels: Sequence[str], min_recall: float, confidence: float
) -> None:
    """Give the pipeline's pnrnet a plan that is certified on these gold Docs.

    They have passed `drop_copies` and `require_enough_gold`.
    """
    _, pipe, key = find_span_pipe(nlp)
    golds = [gold_mentions(doc, key) for doc in dev]
    wanted = labels, min_recall, confidence, pipe.threshold
    pipe.redaction = choose_plan(score_docs(nlp, dev), golds, *wanted)
    nlp.meta["redaction"] = pipe.redaction.promise


def choose_plan(
    scored: Sequence[ScoredDoc],
    golds: Sequence[Sequence[Mention]],
    labels: Sequence[str],
    min_recall: float,
    confidence: float,
    mention_threshold: float,
) -> RedactionPlan:
    """The highest threshold whose lower bound is `min_recall` or more, for all labels together.

    Thresholds are tested from the lowest up and the first failure ends the search, so trying many
    costs no confidence. Repeated strings are hidden unless that hides more of dev in the end.
    """
    docs = [each.doc for each in scored]
    gold = GoldWords(docs, [_having(each, labels) for each in golds])

    def passes(words: GoldWords, scores: Sequence[NDArray], thresholds: list[float]) -> list[bool]:
        ranked = (numpy.sort(own[tokens]) for own, tokens in zip(scores, words.tokens, strict=True))
        missed = numpy.array([own.searchsorted(thresholds) for own in ranked])
        return [words.lower_bound(counts, confidence) >= min_recall for counts in missed.T]

    choices = []
    thresholds = [each for each in _THRESHOLDS if each <= max(mention_threshold, _THRESHOLDS[0])]
    for repeats in (True, False):
        scores = [each.hiding_scores(labels, repeats).sum(0) for each in scored]
        passed = len(list(takewhile(bool, passes(gold, scores, thresholds))))
        threshold = thresholds[passed - 1] if passed else 0.0
        choices.append(
            (sum((own >= threshold).sum() for own in scores), threshold, repeats, scores)
        )
    _, threshold, repeats, scores = min(choices, key=lambda choice: choice[0])

    too_few, too_low = [], []
    for label in labels if len(labels) > 1 else ():
        own = GoldWords(docs, [_having(each, [label]) for each in golds])
        if own.documents_needed(min_recall, confidence) > own.documents:
            too_few.append(f"{label} (has {own.mentions:,})")
        elif not passes(own, scores, [threshold])[0]:
            too_low.append(label)
    promise = (
        f"On text like its dev set, it hides at least {_percent(min_recall)} of the words of "
        f"{', '.join(labels)}{' together' * (len(labels) > 1)}, with {_percent(confidence)} "
        "confidence."
    )
    if too_few:
        promise += f" Too few dev mentions for a promise of their own: {', '.join(too_few)}."
    if too_low:
        promise += f" Too many misses on dev for a promise of their own: {', '.join(too_low)}."
    return RedactionPlan(
        list(labels), threshold, repeats, mention_threshold, min_recall, confidence, promise
    )


def _having(found: Sequence[Mention], labels: Sequence[str]) -> list[Mention]:
    return [mention for mention in found if mention.label in labels]


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
