"""Fine-tuning that forgets little, by keeping the weights close to the base's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from spacy.language import Language
from torch import Tensor

from ...model.backend.devices import as_tensor
from ...pipeline.loading import trained_pipes
from .dev_scores import DevScore, DevSet


def copy_weights(nlp: Language) -> dict[str, Tensor]:
    return {name: weights.clone() for name, weights in _list_weights(nlp)}


@torch.no_grad()
def mix_weights(nlp: Language, base: Mapping[str, Tensor], share: float) -> None:
    """Move this share of the way back to `base`. New labels and heads are left alone."""
    for name, weights in _list_weights(nlp):
        if name in base:
            _part_in(base[name], weights).lerp_(base[name], share)


@contextmanager
def anchor(nlp: Language, base: Mapping[str, Tensor], pull: float, rate: float) -> Iterator[None]:
    """Wrap a training step, to adjust what it did to the weights.

    The step is made `rate` times as large for a classifier's new outputs. The weights that the
    base had are then moved a share `pull` of the way back to it.
    """
    # A lexicon's match vectors grow with the labels too, but they are inputs.
    grown = {
        name: weights.clone()
        for name, weights in _list_weights(nlp)
        if name in base and base[name].shape != weights.shape and ".matches." not in name
    }
    yield
    for name, weights in _list_weights(nlp):
        if name in grown:
            further = (weights - grown[name]) * (rate - 1)
            _part_in(base[name], further).zero_()
            weights += further
    mix_weights(nlp, base, pull)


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


def _part_in(old: Tensor, weights: Tensor) -> Tensor:
    """A view without the rows that new labels have added."""
    return weights[tuple(map(slice, old.shape))]


def _list_weights(nlp: Language) -> Iterator[tuple[str, Tensor]]:
    """Views of all trainable weights, under names that stay the same after loading."""
    nodes = [node for pipe in trained_pipes(nlp) for node in pipe.model.walk()]
    for number, node in enumerate(nodes):
        for name in filter(node.has_param, node.param_names):
            yield f"{number} {name}", as_tensor(node.get_param(name))
        for shim in node.shims:
            for name, parameter in getattr(shim._model, "named_parameters", tuple)():
                yield f"{number} {name}", parameter.detach()
