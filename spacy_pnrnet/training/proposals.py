"""How unlikely a span may be and still be refined. Most queries are hopeless, and cost time."""

from pathlib import Path
from typing import Any

from spacy.language import Language
from wasabi import msg

from ..files import replacing
from ..model.thinc_model import get_shim
from ..pipeline.loading import load_pipeline
from ..pipeline.saving import strip_vocab
from .selection import Judge, find_tagger

SETTING = "min_proposal_score"
_CANDIDATES, _MOST_LOSS = (0.03, 0.01, 0.003), 0.001
# A smaller dev set could not show a loss.
_FEWEST_MENTIONS = 500


def is_open(nlp: Language, judge: Judge) -> bool:
    """Whether training is to choose. The paper's form keeps the paper's K."""
    settings = get_shim(find_tagger(nlp)[1].model).settings
    refines = settings.form == "anchored" and settings.queries == "proposals"
    is_free = refines and settings.decoder_depth > 0 and not settings.min_proposal_score
    return is_free and judge.dev_mentions >= _FEWEST_MENTIONS


def forget_choice(base: Language) -> None:
    """What was chosen for a base says nothing of other labels and text."""
    chosen = base.meta.get("training", {}).get(SETTING)
    if chosen == get_shim(find_tagger(base)[1].model).settings.min_proposal_score:
        _set(base, 0.0)


def choose_on_dev(pipeline: Path, judge: Judge) -> dict[str, Any]:
    """Save the highest that costs at most 0.1 F1. Returns facts for the meta."""
    nlp = load_pipeline(pipeline)
    best = judge.score(nlp).merit
    for candidate in _CANDIDATES:
        _set(nlp, candidate)
        if (score := judge.score(nlp)).merit >= best - _MOST_LOSS:
            judge.record(nlp, score)
            with replacing(pipeline) as partial:
                strip_vocab(nlp).to_disk(partial)
            msg.info(f"Set {SETTING} to {candidate}, which is faster: {judge.describe(score)}")
            return {SETTING: candidate}
    return {}


def _set(nlp: Language, value: float) -> None:
    name, pipe, _ = find_tagger(nlp)
    nlp.get_pipe_config(name)["model"][SETTING] = value
    get_shim(pipe.model).configure(min_proposal_score=value)
