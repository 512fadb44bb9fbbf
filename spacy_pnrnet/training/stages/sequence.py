"""The stages in order: label, fit, self-train and finish. Each returns what it found out."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ...data.annotations.span_groups import get_coverage
from ...errors import InputError
from ...model.thinc_model import get_shim
from ...pipeline.loading import find_pnrnet, find_span_pipe
from ..data import TrainingData, partly_marked
from ..recipe import Recipe
from ..weak.augmentation import Augmentation
from ..weak.labellers import Labeller, SelfLabeller, TermLabeller
from .certifying import certify_recall, choose_certifying_docs
from .checkpoints import Checkpoints
from .dev_scores import DevSet
from .examples import initialize, make_examples
from .fine_tuning import copy_weights, mix_with_base
from .finishing import finish, set_label_threshold, undo_finish
from .fitting import fit, set_learn_rate
from .labelling import keep_lexicon, label
from .self_training import self_train


class NothingLearned(InputError):
    """No checkpoint scored above the untrained pipeline, or the base."""


def run_stages(
    nlp: Language,
    data: TrainingData,
    labellers: Sequence[Labeller],
    recipe: Recipe,
    checkpoints: Checkpoints,
) -> dict[str, Any]:
    """Leave `nlp` ready to save, and return the record of the run for its meta."""
    _, pipe, key = find_span_pipe(nlp)
    terms = next((each for each in labellers if isinstance(each, TermLabeller)), None)
    certifying = choose_certifying_docs(nlp, data, recipe) if recipe.min_recall else []
    if data.has_base:
        undo_finish(nlp, recipe)
    if find_pnrnet(nlp):
        get_shim(pipe.model).configure(
            consistency_weight=recipe.consistency_weight,
            boundary_smoothing=recipe.boundary_smoothing,
        )
        if certifying:
            pipe.cfg["word_head"] = True
        if recipe.learn_rate:
            set_learn_rate(nlp, recipe.learn_rate)
    # A base may be fine-tuned only to certify it.
    may_tie = data.has_base and (data.has_new_labels(nlp) or bool(certifying))

    train, dev_docs, taught = label(nlp, data, labellers, recipe)
    record: dict[str, Any] = {"epochs": recipe.epochs, "taught_labels": taught}
    dev = DevSet(dev_docs, train, recipe.threshold)
    keep_lexicon(nlp, data, terms, recipe)
    old_labels = set(pipe.labels)
    if data.has_base:
        base, examples = copy_weights(nlp), make_examples(nlp, train)
        pipe.add_labels_from(lambda: examples)
    else:
        base, examples = {}, initialize(nlp, train, data.sourced)
    start = dev.evaluate(nlp)

    augmentation = Augmentation(recipe.masking, recipe.swapping, terms.phrases() if terms else {})
    score, steps = fit(nlp, examples, dev, recipe, augmentation, checkpoints, base)
    record |= steps
    if data.has_base and recipe.base_shares:
        score, record["base_share"] = mix_with_base(nlp, base, recipe.base_shares, dev)
        print(
            f"Mixed {record['base_share']:.0%} of the base back in: {score}. The base had {start}."
        )
    if not score.has_risen_from(start, may_tie=may_tie):
        checkpoints.remove()
        raise NothingLearned(
            f"Training learned nothing: it began with {start} and never rose above that, so no "
            "pipeline was saved or replaced. Try more epochs or more data, and look at what "
            "`spacy pnrnet check` says."
        )

    if recipe.rounds and find_pnrnet(nlp):
        if not any(labeller.finds_all for labeller in labellers):
            labellers = [*labellers, SelfLabeller(nlp, pipe.labels, train, key)]
        covered = ((example, get_coverage(example.reference, key)) for example in examples)
        gold = [example for example, c in covered if c.is_by_people and not c.is_partly_marked]
        texts = partly_marked(train, key) if data.gold else [], data.unlabelled
        score, record["self_training"] = self_train(
            nlp, gold, *texts, labellers, dev, score, recipe, augmentation, checkpoints
        )

    if find_pnrnet(nlp):
        pipe.trained_on.update(data.inherited.digests)
        pipe.fingerprints.update(data.inherited.fingerprints)
    record |= finish(nlp, dev, score, recipe)
    if find_pnrnet(nlp) and recipe.new_label_threshold and (new := set(pipe.labels) - old_labels):
        set_label_threshold(nlp, sorted(new), recipe.new_label_threshold)
    if certifying:
        certify_recall(nlp, certifying, data, recipe)
    return record
