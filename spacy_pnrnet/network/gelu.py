"""GELU on PyTorch's own CPU kernel."""

from torch import Tensor, nn


class GELU(nn.Module):
    """Transposes its input to avoid oneDNN, which compiles a kernel for every new shape."""

    def forward(self, states: Tensor) -> Tensor:
        """states: [..., X, d]."""
        return nn.functional.gelu(states.mT).mT
