"""The last stage: what is added round the network, and the settings that dev chooses."""

import math
from collections.abc import Sequence

from spacy.language import Language

from ...evaluation.platt import fit_calibration
from ...evaluation.redaction import LOWEST_THRESHOLD, choose_thresholds
from ...evaluation.threshold import THRESHOLDS, threshold_holder
from ...model.thinc_model import get_shim
from ...pipeline.abbreviations import FACTORY as ABBREVIATIONS
from ...pipeline.loading import find_pnrnet, find_span_pipe
from ...pipeline.recognizer.decisions import as_setting
from ..recipe import Recipe
from .dev_scores import DevScore, DevSet

_PROPOSAL_SCORE, _MOST_LOSS = "min_proposal_score", 0.001


def finish(nlp: Language, dev: DevSet, score: DevScore, recipe: Recipe) -> dict[str, DevScore]:
    """Returns the score after each change that it has kept."""
    (name, pipe, key), stages = find_span_pipe(nlp), {}
    # An abbreviation that it adds would have no attributes.
    if find_pnrnet(nlp) and recipe.abbreviations and not pipe.attributes:
        nlp.add_pipe(ABBREVIATIONS, after=name, config={"spans_key": key})
        if dev.is_held_out and (followed := dev.evaluate(nlp)).value > score.value:
            score = stages["following abbreviations"] = followed
        elif dev.is_held_out:
            nlp.remove_pipe(ABBREVIATIONS)
    if find_pnrnet(nlp):
        score = choose_proposal_score(nlp, dev, score, recipe.min_proposal_scores)
    if find_pnrnet(nlp) and recipe.calibrate:
        pipe.calibration = fit_calibration(dev.compare(nlp, THRESHOLDS[0]))
        # The same mentions are kept.
        mapped = pipe.calibration(score.threshold) if pipe.calibration else score.threshold
        score = score._replace(threshold=math.floor(1000 * mapped) / 1000)
    if recipe.min_recall:
        meet_recall(nlp, dev, recipe.min_recall, score.threshold)
    if "threshold" in (config := nlp.get_pipe_config(name)):
        config["threshold"] = threshold_holder(pipe)["threshold"] = score.threshold
    nlp.meta["performance"] = {f"spans_{key}_{m}": value for m, value in score.figures.items()}
    return stages


def choose_proposal_score(
    nlp: Language, dev: DevSet, score: DevScore, candidates: Sequence[float]
) -> DevScore:
    """The highest that costs at most 0.1 F1: most queries are hopeless, and cost time.

    What the user has set stays, and the paper's form keeps the paper's K.
    """
    settings = get_shim(find_span_pipe(nlp).pipe.model).settings
    refines = settings.queries == "proposals" and settings.decoder_depth
    if settings.form != "anchored" or not refines or settings.min_proposal_score:
        return score
    for candidate in candidates:
        set_proposal_score(nlp, candidate)
        if (faster := dev.evaluate(nlp)).value >= score.value - _MOST_LOSS:
            nlp.meta["training"][_PROPOSAL_SCORE] = candidate
            return faster
    set_proposal_score(nlp, 0.0)
    return score


def meet_recall(nlp: Language, dev: DevSet, wanted: float, usual: float) -> None:
    name, pipe, _ = find_span_pipe(nlp)
    # Keeping to the gold's shape may drop a longer span for a likelier, shorter one.
    nlp.get_pipe_config(name)["keep_shape"] = pipe.keep_shape = False
    cover = choose_thresholds(dev.compare(nlp, LOWEST_THRESHOLD), pipe.labels, wanted, usual)
    pipe.label_thresholds, nlp.meta["training"]["recall_on_dev"] = cover
    nlp.get_pipe_config(name)["label_thresholds"] = as_setting(cover.thresholds)


def undo_finish(base: Language, recipe: Recipe) -> None:
    """What was chosen for a base says nothing of other labels and text."""
    training, (_, pipe, _) = base.config["training"], find_span_pipe(base)
    # A new list takes the place of the one that an older pipeline keeps in a component.
    replaced = [ABBREVIATIONS] + ["pnrnet_terms"] * ("terms" in recipe.lexicon)
    for name in base.component_names:
        if base.get_pipe_meta(name).factory in replaced:
            base.remove_pipe(name)
            training["frozen_components"] = [n for n in training["frozen_components"] if n != name]
    if recipe.threshold is None:
        pipe.calibration = None
    chosen = base.meta.get("training", {}).get(_PROPOSAL_SCORE)
    if chosen == get_shim(pipe.model).settings.min_proposal_score:
        set_proposal_score(base, 0.0)


def set_proposal_score(nlp: Language, value: float) -> None:
    name, pipe, _ = find_span_pipe(nlp)
    nlp.get_pipe_config(name)["model"][_PROPOSAL_SCORE] = value
    get_shim(pipe.model).configure(min_proposal_score=value)
