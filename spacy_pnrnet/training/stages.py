"""What follows the recipe, over one pipeline in memory: label, fit, self-train, finish."""

from collections.abc import Sequence

from spacy.language import Language

from ..annotations.span_groups import get_coverage
from ..errors import InputError
from ..model.thinc_model import get_shim
from ..pipeline.loading import find_pnrnet, find_span_pipe
from ..weak.labellers import Labeller, SelfLabeller, TermLabeller
from ..weak.noise import Noise
from .checkpoints import Checkpoints
from .dev_scores import DevSet
from .examples import initialize, make_examples
from .fine_tuning import copy_weights, mix_with_base
from .finishing import finish, undo_finish
from .labelling import Material, keep_lexicon, label
from .loop import fit
from .recipe import Recipe
from .self_training import self_train


class NothingLearned(InputError):
    """No checkpoint scored above the untrained pipeline, or the base."""


def run_stages(
    nlp: Language,
    material: Material,
    labellers: Sequence[Labeller],
    recipe: Recipe,
    checkpoints: Checkpoints,
) -> None:
    """Leave `nlp` ready to save, with an account of the run in its meta."""
    _, pipe, key = find_span_pipe(nlp)
    terms = next((each for each in labellers if isinstance(each, TermLabeller)), None)
    if material.is_base:
        undo_finish(nlp, recipe)
    if find_pnrnet(nlp):
        get_shim(pipe.model).configure(consistency_weight=recipe.consistency_weight)
    may_tie = material.is_base and material.has_new_labels(nlp)
    facts = nlp.meta["training"] = {"epochs": recipe.epochs}

    train, facts["taught_labels"] = label(nlp, material, labellers, recipe)
    dev = DevSet(material.dev, train, recipe.threshold)
    keep_lexicon(nlp, material, terms, recipe)
    if material.is_base:
        base, examples = copy_weights(nlp), make_examples(nlp, train)
        pipe.add_labels_from(lambda: examples)
    else:
        examples = initialize(nlp, train, material.sourced)
    start = dev.evaluate(nlp)
    scores = {"the base": start} if material.is_base else {}

    noise = Noise(recipe.masking, recipe.swapping, terms.phrases() if terms else {})
    score = scores["fitting"] = fit(nlp, examples, dev, recipe, noise, checkpoints)
    if material.is_base and recipe.base_shares:
        score = scores["mixing with the base"] = mix_with_base(nlp, base, recipe.base_shares, dev)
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
        score = scores["self-training"] = self_train(
            nlp, gold, material, labellers, dev, score, recipe, noise, checkpoints
        )

    scores |= finish(nlp, dev, score, recipe)
    facts["dev_f"] = {stage: each.figures["f"] for stage, each in scores.items() if each.figures}
    if find_pnrnet(nlp):
        pipe.trained_on.update(material.inherited)
