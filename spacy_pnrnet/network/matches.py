"""A lexicon's matches, as features of the words and of the pyramid's spans."""

import torch
from torch import Tensor, nn

# A match has two marks: outermost or nested in another, and from a term list or from the gold.
OUTER, INNER, LISTED, GOLD = MARKS = range(4)
# Every word of a match is INSIDE it, and may also be its FIRST or LAST word.
INSIDE, FIRST, LAST = PLACES = range(3)


class MatchEmbedding(nn.Module):
    """A vector for each mark of each label. They start at 0, so adding them changes nothing."""

    def __init__(self, marks: int, width: int, gain: float):
        super().__init__()
        # Scales the vectors up, so that they are learned before the model overfits.
        self.gain = gain
        self.table = nn.Parameter(torch.zeros(0, marks, width))

    @torch.no_grad()
    def grow(self, labels: int) -> None:
        added = self.table.new_zeros(labels - len(self.table), *self.table.shape[1:])
        self.table = nn.Parameter(torch.cat([self.table, added]))

    def forward(self, marks: Tensor) -> Tensor:
        """marks: [..., labels, marks]. Returns [..., width]."""
        return marks.flatten(-2).to(self.table.dtype) @ (self.gain * self.table.flatten(0, 1))
