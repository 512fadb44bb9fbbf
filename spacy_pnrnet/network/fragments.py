"""Which words of its extent a mention leaves out, as DETR adds a mask to a box.

A mention's gaps are one number: bit j is set if the word j + 1 after its first is left out.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from .types import Gold, SetPrediction, take_rows

# Gaps lie within this many words after a mention's first.
GAP_REACH = 48
_NO_GAP_BIAS = 3.0


class FragmentHead(nn.Module):
    """Whether there is a gap, and given that there is, which words are in one.

    Few mentions have a gap. Asked about all of them, the words' head would learn to say no.
    """

    def __init__(self, width: int):
        super().__init__()
        hidden = width // 2
        self.mention = nn.Linear(3 * width, hidden)
        self.token = nn.Linear(width, hidden, bias=False)
        self.from_left = nn.Parameter(0.3 * torch.randn(GAP_REACH, hidden))
        self.to_right = nn.Parameter(0.3 * torch.randn(GAP_REACH + 1, hidden))
        self.in_gap = nn.Linear(hidden, 1)
        self.has_gap = nn.Linear(2 * hidden, 1)
        nn.init.constant_(self.has_gap.bias, -_NO_GAP_BIAS)

    def forward(self, queries: Tensor, tokens: Tensor, prediction: SetPrediction) -> Tensor:
        """queries: [B, K, d], tokens: [B, R, d]. Returns [B, K, 1 + R]: any gap, and each word."""
        reach = tokens.shape[1]
        left = prediction.left_logits.argmax(-1)
        right = prediction.right_logits.argmax(-1).maximum(left)
        ends = take_rows(tokens, left), take_rows(tokens, right)
        mention = self.mention(torch.cat([queries, *ends], dim=-1))

        # In training, the gold's extent may be longer than the query's. A GPU would have to wait.
        size = GAP_REACH
        if tokens.is_cpu and not self.training:
            size = int((right - left).max().clamp(1, GAP_REACH))
        words = left[..., None] + 1 + torch.arange(size, device=left.device)
        remaining = (right[..., None] - words).clamp(0, GAP_REACH)
        hidden = take_rows(self.token(tokens), words.clamp(max=reach - 1).flatten(1))
        hidden = hidden.unflatten(1, (-1, size)) + nn.functional.embedding(remaining, self.to_right)
        hidden = hidden.add_(mention[:, :, None]).add_(self.from_left[:size]).relu_()

        inside = (hidden * (remaining > 0)[..., None]).amax(2)
        has_gap = self.has_gap(torch.cat([mention.relu(), inside], dim=-1))
        in_gap = self.in_gap(hidden).squeeze(-1)
        by_word = in_gap.new_zeros(*left.shape, reach + size).scatter(2, words, in_gap)
        return torch.cat([has_gap, by_word[..., :reach]], dim=-1)


def _gold_words(left: Tensor, right: Tensor, gaps: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """All are [B, X]. Returns the words in a gap, and those that may be, each [B, X, reach]."""
    places = torch.arange(reach, device=left.device)
    bits = places - left[..., None] - 1
    inside = (bits >= 0) & (bits < GAP_REACH) & (places < right[..., None]) & (gaps > 0)[..., None]
    return (gaps[..., None] >> bits.clamp(0, GAP_REACH)).bitwise_and(1) * inside, inside


def fragment_agreement(logits: Tensor, gold: Gold) -> Tensor:
    """logits: [B, K, 1 + R]. Returns [B, K, G], from 0 to 1, for the matching."""
    has_gap, words = logits[..., :1].sigmoid(), logits[..., 1:].sigmoid()
    masks = _gold_words(gold.left, gold.right, gold.gaps, words.shape[2])
    in_gap, inside = (mask.to(words.dtype).transpose(1, 2) for mask in masks)
    agreeing = words @ in_gap + (1 - words) @ (inside - in_gap)
    share = agreeing / inside.sum(1, keepdim=True).clamp(min=1)
    return torch.where(gold.gaps[:, None] > 0, has_gap * share, 1 - has_gap)


def fragment_loss(logits: Tensor, index: Tensor, gold: Gold) -> Tensor:
    """logits: [B, K, 1 + R], index: [B, K], of each query's gold mention. Returns [B, K]."""
    left, right, gaps = (each.gather(1, index) for each in (gold.left, gold.right, gold.gaps))
    in_gap, inside = _gold_words(left, right, gaps, logits.shape[2] - 1)
    targets = torch.cat([(gaps > 0)[..., None], in_gap], dim=-1).to(logits.dtype)
    losses = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses * pad(inside, (1, 0), value=True)).sum(-1)


def read_gaps(logits: Tensor, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """logits: [B, K, 1 + R], the ends: [B, K].

    Returns each query's gaps, and how sure it is that there are some or none, both [B, K].
    """
    bits = torch.arange(GAP_REACH, device=left.device)
    words = left[..., None] + 1 + bits
    inside = words < right[..., None]
    by_word = logits.gather(2, (1 + words).clamp(max=logits.shape[2] - 1))
    by_word = by_word.masked_fill(~inside, -torch.inf)
    # A mention that has a gap leaves out at least its likeliest word.
    in_gap = inside & (by_word >= by_word.amax(-1, keepdim=True).clamp(max=0))
    has_gap = logits[..., 0].sigmoid() * inside[..., 0]
    return (in_gap.long() << bits).sum(-1) * (has_gap > 0.5), has_gap.maximum(1 - has_gap)
