"""What a lexicon matches, as features of the words and of the pyramid's spans."""

import torch
from torch import Tensor, nn

# A match has one of the first two marks, and one of the last two.
OUTER, INNER, LISTED, GOLD = MARKS = range(4)
# Each of its words is inside it, and may be its first and its last too.
INSIDE, FIRST, LAST = PLACES = range(3)


class MatchEmbedding(nn.Module):
    """A vector for each mark of each label. They start at 0, so adding them changes nothing."""

    def __init__(self, marks: int, width: int, gain: float):
        super().__init__()
        # They must be heard before a small corpus is learned by heart.
        self.gain = gain
        self.table = nn.Parameter(torch.zeros(0, marks, width))

    @torch.no_grad()
    def grow(self, labels: int) -> None:
        added = self.table.new_zeros(labels - len(self.table), *self.table.shape[1:])
        self.table = nn.Parameter(torch.cat([self.table, added]))

    def forward(self, marks: Tensor) -> Tensor:
        """marks: [..., labels, marks]. Returns [..., width]."""
        return marks.flatten(-2).to(self.table.dtype) @ (self.gain * self.table.flatten(0, 1))
