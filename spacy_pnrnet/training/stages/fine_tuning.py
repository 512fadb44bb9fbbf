"""Mixing fine-tuned weights with the base's, so that less of what it knew is lost."""

from collections.abc import Iterator, Mapping, Sequence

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
            weights[tuple(map(slice, base[name].shape))].lerp_(base[name], share)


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
