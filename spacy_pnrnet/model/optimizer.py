"""Adam in PyTorch's fused kernel, which on a CPU takes a third of the time of Thinc's.

On a GPU, Thinc's waits for the norm of every tensor that it clips.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy
import torch
from spacy.util import registry
from thinc.api import Optimizer, xp2torch
from torch import Tensor
from torch.optim.adam import adam

Key = tuple[int, str]


class FusedAdam(Optimizer):
    """Clips each tensor's gradient on its own, as Thinc does. It keeps no averages."""

    def __init__(self, learn_rate: Any, grad_clip: float, L2: float = 0.0):
        super().__init__(learn_rate, L2=L2, grad_clip=grad_clip, use_averages=False)
        self.states: dict[Key, list[Tensor]] = {}

    def __call__(self, key: Key, weights: Any, gradient: Any, *, lr_scale: float = 1.0) -> Any:
        # These must share the arrays' memory. With Apple's MPS the arrays are NumPy's, and Thinc's
        # default device would get copies.
        device = torch.device("cpu") if isinstance(weights, numpy.ndarray) else None
        values, slope = xp2torch(weights, device=device), xp2torch(gradient, device=device)
        excess = self._excess(slope.norm()) if self.grad_clip else None
        self._step({key: values}, [slope], lr_scale, excess)
        slope.zero_()
        return weights, gradient

    @torch.no_grad()
    def update_all(self, parameters: Mapping[Key, Any], *, lr_scale: float) -> None:
        """As a call for each, which for small tensors would cost more than their arithmetic."""
        slopes = [parameter.grad for parameter in parameters.values()]
        if self.grad_clip:
            excesses = self._excess(torch.stack([slope.norm() for slope in slopes]))
            for slope, excess in zip(slopes, excesses, strict=True):
                slope /= excess
        self._step(parameters, slopes, lr_scale, None)

    def _excess(self, norms: Tensor) -> Tensor:
        """norms: [...]. Returns [...], what to divide each gradient by."""
        return (norms / self.grad_clip).clamp(min=1)

    def _step(
        self,
        weights: Mapping[Key, Tensor],
        slopes: list[Tensor],
        lr_scale: float,
        divisor: Tensor | None,
    ) -> None:
        for key, values in weights.items():
            if key not in self.states:
                moments = [torch.zeros_like(values) for _ in range(2)]
                self.states[key] = [*moments, values.new_zeros(())]
            elif self.states[key][0].device != values.device:  # as a resumed run has them
                self.states[key] = [each.to(values.device) for each in self.states[key]]
        means, squares, steps = map(list, zip(*map(self.states.__getitem__, weights), strict=True))
        adam(
            list(weights.values()),
            slopes,
            means,
            squares,
            [],
            steps,
            fused=True,
            grad_scale=divisor,
            lr=self.learn_rate * lr_scale,
            beta1=self.b1,
            beta2=self.b2,
            eps=self.eps,
            weight_decay=self.L2,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
        )


@registry.optimizers("spacy_pnrnet.FusedAdam.v1")
def make_fused_adam(
    learn_rate: float | Iterable[float], grad_clip: float = 1.0, L2: float = 0.0
) -> Optimizer:
    return FusedAdam(learn_rate, grad_clip, L2)
