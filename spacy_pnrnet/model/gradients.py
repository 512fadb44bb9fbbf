"""The losses of a batch, and their gradients for the logits."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import torch

from ..network.loss import LOSS_NAMES, training_losses
from ..network.types import Window
from .attribute_schema import AttributeSchema
from .gold import WindowGold, gold_tensors
from .shim import NetworkShim
from .thinc_model import Gradients, Scores


def get_gradients(
    scores: Scores,
    targets: Mapping[Window, WindowGold],
    labels: Sequence[str],
    schema: AttributeSchema,
    shim: NetworkShim,
) -> tuple[dict[str, float], Gradients]:
    """Each loss by name, and the gradient of their sum."""
    named = dict.fromkeys(LOSS_NAMES, 0.0)
    gradients: list[torch.Tensor] = []
    for windows, outputs in groupby(scores.outputs, key=lambda output: output.batch.windows):
        passes = list(outputs)
        gold = gold_tensors(list(map(targets.get, windows)), labels, schema, shim.device)
        losses = training_losses(passes, gold, shim.settings)
        values = torch.stack(list(losses.values()))
        logits = [tensor for output in passes for tensor in output.trained_logits()]
        gradients += torch.autograd.grad(values.sum(), logits, materialize_grads=True)
        for name, value in zip(losses, values.tolist(), strict=True):
            named[name] += value
    return named, gradients
