"""Adam in PyTorch's fused kernel, which on a CPU takes a third of the time of Thinc's."""

from collections.abc import Iterable
from typing import Any

import torch
from spacy.util import registry
from thinc.api import Optimizer, xp2torch
from torch.optim.adam import adam


class FusedAdam(Optimizer):
    """Clips each tensor's gradient on its own, as Thinc does. No weight decay or averages."""

    def __init__(self, learn_rate: Any, grad_clip: float):
        super().__init__(learn_rate, L2=0.0, grad_clip=grad_clip, use_averages=False)
        self.states: dict[tuple[int, str], list[torch.Tensor]] = {}

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> Any:
        # These share the arrays' memory.
        values, slope = xp2torch(weights), xp2torch(gradient)
        if key not in self.states:
            moments = [torch.zeros_like(values) for _ in range(2)]
            self.states[key] = [*moments, values.new_zeros(())]
        mean, square, step = self.states[key]
        excess = (slope.norm() / self.grad_clip).clamp(min=1) if self.grad_clip else None
        adam(
            [values],
            [slope],
            [mean],
            [square],
            [],
            [step],
            fused=True,
            grad_scale=excess,
            lr=self.learn_rate * lr_scale,
            beta1=self.b1,
            beta2=self.b2,
            eps=self.eps,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )
        slope.zero_()
        return weights, gradient


@registry.optimizers("spacy_pnrnet.FusedAdam.v1")
def make_fused_adam(learn_rate: float | Iterable[float], grad_clip: float = 1.0) -> Optimizer:
    return FusedAdam(learn_rate, grad_clip)
