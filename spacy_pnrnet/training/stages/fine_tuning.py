"""Fine-tuning that forgets little: mix the base back in, and then refit only the new outputs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from random import Random

import torch
from spacy.language import Language
from spacy.training import Example
from thinc.api import fix_random_seed
from torch import Tensor

from ...model.backend.devices import as_tensor
from ...pipeline.loading import trained_pipes
from ...util.progress import track
from ..recipe import Recipe
from ..weak.augmentation import Augmentation
from .dev_scores import DevScore, DevSet
from .fitting import Trainer, draw_batches, get_seed


def copy_weights(nlp: Language) -> dict[str, Tensor]:
    return {name: weights.clone() for name, weights in _list_weights(nlp)}


@torch.no_grad()
def mix_weights(nlp: Language, base: Mapping[str, Tensor], share: float) -> None:
    """Move this share of the way back to `base`. New labels and heads are left alone."""
    for name, weights in _list_weights(nlp):
        if name in base:
            weights[tuple(map(slice, base[name].shape))].lerp_(base[name], share)


def fit_new_outputs(
    nlp: Language,
    base: Mapping[str, Tensor],
    examples: Sequence[Example],
    recipe: Recipe,
    augmentation: Augmentation,
) -> None:
    """Train only the outputs that the base lacks, since mixing has changed what they read."""
    now = copy_weights(nlp)
    fixed = {name: now[name][tuple(map(slice, old.shape))] for name, old in base.items()}
    steps, rng = recipe.new_label_steps, Random(get_seed(nlp))
    trainer = Trainer(nlp, steps, recipe.warmup, augmentation, recipe.new_label_rate)
    fix_random_seed(get_seed(nlp))
    batches = islice(draw_batches(nlp, examples, recipe.batch_size), steps)
    for _, batch in track(batches, "New labels", steps, "steps"):
        trainer.update(batch, rng)
        mix_weights(nlp, fixed, 1)


def mix_with_base(
    nlp: Language, base: Mapping[str, Tensor], shares: Sequence[float], dev: DevSet
) -> tuple[DevScore, float]:
    """Keep and return the share that scores best. A tie goes to the larger share."""
    tuned, scores = copy_weights(nlp), {}
    for share in sorted(shares, reverse=True):
        mix_weights(nlp, tuned, 1)
        mix_weights(nlp, base, share)
        scores[share] = dev.evaluate(nlp)
    best = max(scores, key=lambda share: scores[share].value)
    mix_weights(nlp, tuned, 1)
    mix_weights(nlp, base, best)
    return scores[best], best


def _list_weights(nlp: Language) -> Iterator[tuple[str, Tensor]]:
    """Views of all trainable weights, under names that stay the same after loading."""
    nodes = [node for pipe in trained_pipes(nlp) for node in pipe.model.walk()]
    for number, node in enumerate(nodes):
        for name in filter(node.has_param, node.param_names):
            yield f"{number} {name}", as_tensor(node.get_param(name))
        for shim in node.shims:
            for name, parameter in getattr(shim._model, "named_parameters", tuple)():
                yield f"{number} {name}", parameter.detach()
