"""The last stage: extra components, and the settings that dev chooses."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language

from ...evaluation.platt import fit_calibration
from ...evaluation.threshold import THRESHOLDS, threshold_holder
from ...model.thinc_model import get_shim
from ...pipeline.abbreviations import FACTORY as ABBREVIATIONS
from ...pipeline.loading import find_pnrnet, find_span_pipe
from ..recipe import Recipe
from .dev_scores import DevScore, DevSet

_PROPOSAL_SCORE, _MOST_LOSS = "min_proposal_score", 0.001
# In the meta of a base that an earlier release gave label thresholds for `--min-recall`.
_RECALL = "recall_on_dev"


def finish(nlp: Language, dev: DevSet, score: DevScore, recipe: Recipe) -> dict[str, Any]:
    """Returns what was chosen, for the record of the run."""
    (name, pipe, _), record = find_span_pipe(nlp), dict[str, Any]()
    if find_pnrnet(nlp):
        if recipe.abbreviations:
            score = try_abbreviations(nlp, dev, score)
        score, record[_PROPOSAL_SCORE] = choose_proposal_score(
            nlp, dev, score, recipe.min_proposal_scores
        )
    threshold = score.threshold
    if find_pnrnet(nlp) and recipe.calibrate:
        pipe.calibration = fit_calibration(dev.compare(nlp, THRESHOLDS[0]))
        if pipe.calibration:  # Mapped, so that the same mentions are kept.
            threshold = math.floor(1000 * pipe.calibration(threshold)) / 1000
    if "threshold" in (config := nlp.get_pipe_config(name)):
        config["threshold"] = threshold_holder(pipe)["threshold"] = threshold
    return record


def set_label_threshold(nlp: Language, labels: Iterable[str], threshold: float) -> None:
    """Give these labels their own threshold.

    Changing `threshold` later overrides it, unless the user has set label thresholds too.
    """
    name, pipe, _ = find_span_pipe(nlp)
    _, chosen = pipe.cfg.get("chosen_thresholds") or (None, {})
    is_own = pipe.label_thresholds == chosen
    pipe.label_thresholds = by_label = pipe.label_thresholds | dict.fromkeys(labels, threshold)
    pipe.cfg["chosen_thresholds"] = [pipe.threshold, dict(by_label)] if is_own else None
    # Not every label can be a key in a config, but only a dict can be overridden by a dict.
    are_keys = all(re.fullmatch(r"[\w-]+( [\w-]+)*", label) for label in by_label)
    setting = dict(by_label) if are_keys else list(map(list, by_label.items()))
    nlp.get_pipe_config(name)["label_thresholds"] = setting


def try_abbreviations(nlp: Language, dev: DevSet, score: DevScore) -> DevScore:
    """Add the component, unless dev shows no gain. One that the config has is left alone."""
    name, pipe, key = find_span_pipe(nlp)
    # An abbreviation that it adds would have no attributes.
    if pipe.attributes or ABBREVIATIONS in nlp.pipe_factories.values():
        return score
    nlp.add_pipe(ABBREVIATIONS, after=name, config={"spans_key": key})
    if dev.is_held_out and (followed := dev.evaluate(nlp)).value > score.value:
        return followed
    if dev.is_held_out:
        nlp.remove_pipe(ABBREVIATIONS)
    return score


def choose_proposal_score(
    nlp: Language, dev: DevSet, score: DevScore, candidates: Sequence[float]
) -> tuple[DevScore, float | None]:
    """The highest that costs at most 0.1 F1: refining unlikely spans only costs time.

    What the user has set stays, and the paper's form keeps the paper's K.
    """
    settings = get_shim(find_span_pipe(nlp).pipe.model).settings
    refines = settings.queries == "proposals" and settings.decoder_depth
    if settings.form != "anchored" or not refines or settings.min_proposal_score:
        return score, None
    for candidate in candidates:
        set_proposal_score(nlp, candidate)
        if (faster := dev.evaluate(nlp)).value >= score.value - _MOST_LOSS:
            return faster, candidate
    set_proposal_score(nlp, 0.0)
    return score, None


def remove_abbreviations(nlp: Language) -> None:
    training = nlp.config["training"]
    for name in nlp.component_names:
        if nlp.get_pipe_meta(name).factory == ABBREVIATIONS:
            nlp.remove_pipe(name)
            for role in ("frozen_components", "annotating_components"):
                training[role] = [each for each in training[role] if each != name]


def undo_finish(base: Language, recipe: Recipe) -> None:
    """What was chosen for a base does not hold for new weights, labels and text."""
    name, pipe, _ = find_span_pipe(base)
    remove_abbreviations(base)
    pipe.redaction = None
    base.meta.pop("redaction", None)
    record, config = base.meta.get("training", {}), base.get_pipe_config(name)
    if _RECALL in record:
        config["keep_shape"] = pipe.keep_shape = True
    if recipe.threshold is None or _RECALL in record:
        config["label_thresholds"], pipe.label_thresholds = {}, {}
        pipe.cfg.pop("chosen_thresholds", None)
    if recipe.threshold is None:
        pipe.calibration = None
    if record.get(_PROPOSAL_SCORE) == get_shim(pipe.model).settings.min_proposal_score:
        set_proposal_score(base, 0.0)


def set_proposal_score(nlp: Language, value: float) -> None:
    name, pipe, _ = find_span_pipe(nlp)
    nlp.get_pipe_config(name)["model"][_PROPOSAL_SCORE] = value
    get_shim(pipe.model).configure(min_proposal_score=value)
