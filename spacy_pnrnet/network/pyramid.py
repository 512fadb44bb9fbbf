"""Equation 2: a feature for every span of up to L tokens."""

import torch
from torch import Tensor, nn

from .gelu import GELU
from .types import WindowBatch


def span_mask(batch: WindowBatch, depth: int) -> Tensor:
    """Returns [B, L, N]: the spans that start in the window and end within its reach."""
    places = torch.arange(batch.mask.shape[1], device=batch.mask.device)
    ends = places + torch.arange(depth, device=places.device)[:, None]
    return batch.mask[:, None] & (ends < batch.reach_mask.sum(1)[:, None, None])


class Pyramid(nn.Module):
    """As in the paper: h[l, i] = Linear([h[l - 1, i]; h[l - 1, i + 1]]), and h[1, i] = x[i]."""

    def __init__(self, width: int, depth: int):
        super().__init__()
        self.depth = depth
        self.merge = nn.Linear(2 * width, width)
        # PyTorch's default initialisation would shrink the signal at every level.
        nn.init.normal_(self.merge.weight, std=(2 * width) ** -0.5)
        self.activation: nn.Module = nn.Identity()

    def forward(self, tokens: Tensor) -> Tensor:
        """tokens: [B, N + L - 1, d]. Returns [B, L, N, d]."""
        size = tokens.shape[1] - self.depth + 1
        levels = [tokens]
        for _ in range(1, self.depth):
            pairs = torch.cat([levels[-1][:, :-1], levels[-1][:, 1:]], dim=-1)
            levels.append(self.activation(self.merge(pairs)))
        return torch.stack([level[:, :size] for level in levels], dim=1)


class EndpointPyramid(Pyramid):
    """For the anchored form: a non-linear pyramid, plus each span's two ends and its length."""

    def __init__(self, width: int, depth: int):
        super().__init__(width, depth)
        self.activation = nn.Sequential(GELU(), nn.LayerNorm(width))
        self.token_norm = nn.LayerNorm(width)
        self.first = nn.Linear(width, width)
        self.last = nn.Linear(width, width)
        self.lengths = nn.Parameter(0.1 * torch.randn(depth, 1, width))
        self.output = nn.Sequential(GELU(), nn.LayerNorm(width))

    def forward(self, tokens: Tensor) -> Tensor:
        """tokens: [B, N + L - 1, d]. Returns [B, L, N, d]."""
        tokens = self.token_norm(tokens)
        spans = super().forward(tokens)
        size = spans.shape[2]
        first = self.first(tokens[:, None, :size])
        ends = self.last(tokens)
        last = torch.stack([ends[:, level : level + size] for level in range(self.depth)], dim=1)
        # spans + first + last + first * last + lengths, in place to avoid temporary tensors.
        return self.output(spans.add_(first).add_(self.lengths).addcmul_(first + 1, last))
