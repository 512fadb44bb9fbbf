"""Whether a pipeline is to follow the abbreviations that a text defines.

A network that has seen little gold finds a long form far more often than its abbreviation.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from spacy.scorer import PRFScore
from spacy.training import Example
from wasabi import msg

from ..annotations.span_groups import mentions
from ..files import replacing
from ..lexicon.abbreviations import find_definitions, follow_definitions
from ..pipeline.abbreviation_tagger import FACTORY
from ..pipeline.loading import load_pipeline
from ..pipeline.saving import strip_vocab
from .guesses import coverage_of
from .selection import Judge, find_tagger

_FEWEST_DEFINITIONS, _MOST_TEXTS = 5, 1000
# With this many of them, gold that agrees less than this overrules the rule.
_TELLING_COUNT, _LEAST_AGREEMENT = 30, 0.7


def suit_the_data(train: Sequence[Example], plain: Iterable[str], key: str) -> bool:
    texts = chain((example.text for example in train), islice(plain, _MOST_TEXTS))
    if sum(1 for text in texts for _ in find_definitions(text)) < _FEWEST_DEFINITIONS:
        return False
    score = PRFScore()
    for doc in (eg.reference for eg in train if coverage_of(eg.reference, key).can_score):
        text, gold = doc.text, mentions(doc, key)
        short = {definition.short for definition in find_definitions(text)}
        sides = follow_definitions(text, gold), gold
        score.score_set(*({m.key for m in side if m.text_in(text) in short} for side in sides))
    return score.tp + score.fp + score.fn < _TELLING_COUNT or score.fscore >= _LEAST_AGREEMENT


def add_follower(pipeline: Path, judge: Judge) -> None:
    """Unless dev is the worse for it."""
    nlp = load_pipeline(pipeline)
    name, _, key = find_tagger(nlp)
    before = judge.score(nlp) if judge.has_dev else None
    nlp.add_pipe(FACTORY, after=name, config={"spans_key": key})
    if before is not None:
        if (after := judge.score(nlp)).merit < before.merit:
            return
        judge.record(nlp, after)
    with replacing(pipeline) as partial:
        strip_vocab(nlp).to_disk(partial)
    msg.info(f"Added {FACTORY}, which labels an abbreviation as its long form")
