"""AdamW on PyTorch's fused kernel, with the rate and settings of a Thinc optimizer."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any

from spacy.util import registry
from thinc.api import Optimizer, torch2xp
from thinc.compat import has_cupy
from torch import nn
from torch.amp import GradScaler
from torch.optim import AdamW
from torch.optim.adam import adam

from .devices import as_tensor

# `Optimizer.mom1[shim id, ADAMW]` holds that shim's AdamW, or the AdamW's `state_dict`.
ADAMW = "AdamW"
# Parameters by name, and their learning rate as a multiple of the optimizer's.
Group = tuple[Mapping[str, nn.Parameter], float]


def step(optimizer: Optimizer, shim_id: int, groups: Sequence[Group], scaler: GradScaler) -> None:
    """Update all the parameters. For AdamW it is one fused step, with no device synchronisation."""
    adamw = _get_adamw(optimizer, shim_id, groups)
    scaler.unscale_(adamw)
    parameters = [each for group in adamw.param_groups for each in group["params"]]
    norm = nn.utils.clip_grad_norm_(parameters, optimizer.grad_clip or inf)
    if _is_adamw(optimizer):
        for group, (_, scale) in zip(adamw.param_groups, groups, strict=True):
            group.update(lr=optimizer.learn_rate * scale, betas=(optimizer.b1, optimizer.b2))
            group.update(eps=optimizer.eps, weight_decay=optimizer.L2)
        # The kernel skips the step if this is 1, so a bad gradient never reaches the weights.
        vars(adamw)["found_inf"] = (~norm.isfinite()).float()
        scaler.step(adamw)
    elif norm.isfinite():
        _step_one_by_one(optimizer, shim_id, groups)
    scaler.update()
    for parameter in parameters:
        parameter.grad = None


def _is_adamw(optimizer: Optimizer) -> bool:
    is_adam = optimizer.b1 and optimizer.b2 and not optimizer.use_radam
    return bool(is_adam and (optimizer.L2_is_weight_decay or not optimizer.L2))


def _get_adamw(optimizer: Any, shim_id: int, groups: Sequence[Group]) -> AdamW:
    """The AdamW is stored in Thinc's optimizer, so a new Thinc optimizer gets fresh moments."""
    wanted = [list(parameters.values()) for parameters, _ in groups]
    old = optimizer.mom1.get((shim_id, ADAMW))
    if isinstance(old, AdamW):
        held = (each for group in old.param_groups for each in group["params"])
        if list(map(id, held)) == [id(each) for group in wanted for each in group]:
            return old
    adamw = optimizer.mom1[shim_id, ADAMW] = AdamW([{"params": p} for p in wanted], fused=True)
    if isinstance(old, AdamW):  # The network has gained labels or heads.
        adamw.state.update({p: old.state[p] for group in wanted for p in group if p in old.state})
    elif old:
        adamw.load_state_dict(old)
    return adamw


def _step_one_by_one(optimizer: Optimizer, shim_id: int, groups: Sequence[Group]) -> None:
    """For Thinc's other algorithms, such as RAdam."""
    for parameters, scale in groups:
        for name, parameter in parameters.items():
            if parameter.grad is not None:
                # Without CuPy, Thinc's optimizer can work only on the CPU.
                pair = parameter.data, parameter.grad
                arrays: Any = [torch2xp(each if has_cupy else each.cpu()) for each in pair]
                # A classifier that has gained labels cannot use its old moments.
                weights, _ = optimizer(
                    (shim_id, f"{name}:{len(parameter)}"), *arrays, lr_scale=scale
                )
                parameter.data.copy_(as_tensor(weights))


class FusedAdam(Optimizer):
    """Updates Thinc's layers with PyTorch's fused kernel too, in a third of the time on a CPU."""

    def __init__(self, learn_rate: Any, grad_clip: float, L2: float = 0.0):
        super().__init__(learn_rate, L2=L2, grad_clip=grad_clip, use_averages=False)

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> Any:
        if key not in self.mom1:
            self.mom1[key], self.mom2[key] = weights * 0, weights * 0
        values, grad = as_tensor(weights), as_tensor(gradient)
        adam(
            [values],
            [grad],
            [as_tensor(self.mom1[key])],
            [as_tensor(self.mom2[key])],
            [],
            [values.new_full((), self.nr_update[key])],
            fused=True,
            grad_scale=(grad.norm() / self.grad_clip).clamp(min=1) if self.grad_clip else None,
            lr=self.learn_rate * lr_scale,
            beta1=self.b1,
            beta2=self.b2,
            eps=self.eps,
            weight_decay=self.L2,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
        )
        self.nr_update[key] += 1
        grad.zero_()
        return weights, gradient


@registry.optimizers("spacy_pnrnet.FusedAdam.v1")
def make_fused_adam(
    learn_rate: float | Iterable[float], grad_clip: float = 1.0, L2: float = 0.0
) -> Optimizer:
    return FusedAdam(learn_rate, grad_clip, L2)
