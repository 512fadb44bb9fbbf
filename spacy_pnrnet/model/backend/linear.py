"""Linear layers that use the fastest matrix product that an x86 CPU has."""

from functools import cache
from typing import Any, Self

import torch
from torch import Tensor, nn

# In multiplications. Below this size, MKL finishes sooner than oneDNN can set up.
_SMALLEST_ON_ONEDNN = 1 << 22


@cache
def cpu_has_bfloat16() -> bool:
    """Processors with AMX have these instructions too."""
    return _has_onednn() and torch.cpu._is_avx512_bf16_supported()


@cache
def _has_onednn() -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and torch.backends.mkldnn.is_available()


class CpuLinear(nn.Linear):
    """With `bfloat16`, only the product is in bfloat16: weights and outputs stay in float32.

    Autocast would also cover attention, whose backward pass is slower in bfloat16 on a CPU.
    Inference in float32 uses oneDNN, which on AMD processors is twice as fast as MKL.
    """

    bfloat16_product = False
    _converted: tuple[int, Tensor] | None = None  # the weight's version, and its bfloat16 copy

    def forward(self, input: Tensor) -> Tensor:
        """input: [..., in]. Returns [..., out]."""
        if input.is_cpu and not torch.compiler.is_exporting():
            if self.bfloat16_product and cpu_has_bfloat16():
                product = nn.functional.linear(input.bfloat16(), self._bfloat16_weight()).float()
                return product if self.bias is None else product.add_(self.bias)
            is_large = input.numel() * self.out_features >= _SMALLEST_ON_ONEDNN
            if is_large and not torch.is_grad_enabled() and _has_onednn():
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


def use_cpu_linear(module: nn.Module, *, bfloat16: bool = False) -> None:
    """Replace the module's linear layers. They keep their parameters and their names."""
    for parent in list(module.modules()):
        for name, old in parent.named_children():
            if isinstance(old, nn.Linear) and type(old) in (nn.Linear, CpuLinear):
                new = CpuLinear(old.in_features, old.out_features, device="meta")
                new.weight, new.bias, new.bfloat16_product = old.weight, old.bias, bfloat16
                setattr(parent, name, new.train(old.training))
