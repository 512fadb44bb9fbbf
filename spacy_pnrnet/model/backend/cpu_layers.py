"""Linear and dropout layers that are faster than PyTorch's on an x86 CPU."""

from functools import cache
from typing import Any, Self

import torch
from torch import Tensor, nn

# In multiplications. Below this size, MKL finishes sooner than oneDNN can set up.
_SMALLEST_ON_ONEDNN = 1 << 22
# A layer with fewer outputs is a classifier, which costs little and should not be rounded.
_NARROWEST_IN_BFLOAT16 = 64


@cache
def cpu_has_bfloat16() -> bool:
    """Processors with AMX have these instructions too."""
    return _has_onednn() and torch.cpu._is_avx512_bf16_supported()


@cache
def _has_onednn() -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and torch.backends.mkldnn.is_available()


class CpuLinear(nn.Linear):
    """In bfloat16, only the product is rounded: weights and outputs stay in float32.

    Inference in float32 uses oneDNN, which on AMD processors is twice as fast as MKL.
    """

    infers_in_bfloat16 = trains_in_bfloat16 = False
    _converted: tuple[int, Tensor] | None = None  # the weight's version, and its bfloat16 copy

    def forward(self, input: Tensor) -> Tensor:
        """input: [..., in]. Returns [..., out]."""
        if input.is_cpu and not torch.compiler.is_exporting():
            is_large = input.numel() * self.out_features >= _SMALLEST_ON_ONEDNN
            rounds = self.trains_in_bfloat16 if self.training else self.infers_in_bfloat16
            if rounds and (is_large or not self.training) and cpu_has_bfloat16():
                product = nn.functional.linear(input.bfloat16(), self._bfloat16_weight()).float()
                return product if self.bias is None else product.add_(self.bias)
            if is_large and not (self.training or torch.is_grad_enabled()) and _has_onednn():
                multiply: Any = torch.ops.mkldnn._linear_pointwise
                return multiply(input, self.weight, self.bias, "none", [], "")
        return nn.functional.linear(input, self.weight, self.bias)

    def _bfloat16_weight(self) -> Tensor:
        if torch.is_grad_enabled():
            return self.weight.bfloat16()
        if self._converted is None or self._converted[0] != self.weight._version:
            self._converted = self.weight._version, self.weight.bfloat16()
        return self._converted[1]

    def train(self, mode: bool = True) -> Self:
        # Drop the cached copy, since a fused optimizer step may not change `weight._version`.
        self._converted = None
        return super().train(mode)


class CpuDropout(nn.Dropout):
    """Each random 64-bit number decides four elements. PyTorch draws a number for every one."""

    def forward(self, input: Tensor) -> Tensor:
        """input: [...]."""
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        is_kept = draws >= int((self.p - 0.5) * 2**16)
        return (input * is_kept.to(input.dtype)).mul_(1 / (1 - self.p))


def use_cpu_layers(
    module: nn.Module, *, infer_in_bfloat16: bool = False, train_in_bfloat16: bool = False
) -> None:
    """Replace the module's linear and dropout layers. Parameters stay, with the same names."""
    for parent in list(module.modules()):
        for name, old in parent.named_children():
            if isinstance(old, nn.Linear) and type(old) in (nn.Linear, CpuLinear):
                new = CpuLinear(old.in_features, old.out_features, device="meta")
                new.weight, new.bias = old.weight, old.bias
                new.infers_in_bfloat16 = infer_in_bfloat16
                is_wide = old.out_features >= _NARROWEST_IN_BFLOAT16
                new.trains_in_bfloat16 = train_in_bfloat16 and is_wide
                setattr(parent, name, new.train(old.training))
            elif type(old) is nn.Dropout:
                setattr(parent, name, CpuDropout(old.p).train(old.training))
