"""Each refined query's attributes, such as negation."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from .gelu import GELU

# Most mentions lack most attributes.
_ABSENCE_BIAS = 2.0


class AttributeHead(nn.Module):
    """A softmax over each attribute's values. The first value means that it is absent."""

    owners: Tensor

    def __init__(self, width: int):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(width, width), GELU())
        self.weight = nn.Parameter(torch.zeros(0, width))
        self.bias = nn.Parameter(torch.zeros(0))
        self.register_buffer("owners", torch.zeros(0, 0, dtype=torch.bool), persistent=False)

    @torch.no_grad()
    def grow(self, owners: Sequence[int]) -> None:
        """owners: for each value, the index of its attribute. Existing values come first."""
        new = range(len(self.bias), len(owners))
        biases = [_ABSENCE_BIAS * (owners.index(owners[value]) == value) for value in new]
        rows = self.weight.new_zeros(len(new), self.weight.shape[1])
        self.weight = nn.Parameter(torch.cat([self.weight, rows]))
        self.bias = nn.Parameter(torch.cat([self.bias, self.bias.new_tensor(biases)]))
        self.owners = one_hot(torch.tensor(owners, device=self.bias.device)).T.bool()

    def forward(self, queries: Tensor) -> Tensor:
        """queries: [B, K, d]. Returns log-probabilities, [B, K, V]."""
        logits = nn.functional.linear(self.hidden(queries), self.weight, self.bias)
        totals = logits[:, :, None].masked_fill(~self.owners, -torch.inf).logsumexp(-1)
        return logits - totals @ self.owners.to(logits.dtype)
