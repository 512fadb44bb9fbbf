"""Each word's chance of lying in a mention, whatever that mention's boundaries are."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from .proposer import make_classifier
from .types import Gold, NetworkOutput


class WordHead(nn.Module):
    """Classifies each word for each label. It finds the far end of a long mention best."""

    def __init__(self, width: int, classes: int):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.classifier = make_classifier(width, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        """tokens: [B, N, d]. Returns [B, N, C - 1], each label's log-odds."""
        logits = self.classifier(self.norm(tokens))
        return logits[..., 1:] - logits[..., :1]


def word_loss(output: NetworkOutput, gold: Gold) -> Tensor:
    """Binary cross-entropy. With partial gold, an unmarked word counts for less."""
    logits: Any = output.word_logits
    words = torch.arange(logits.shape[1], device=logits.device)[:, None]
    covers = (gold.left[:, None] <= words) & (words <= gold.right[:, None])  # [B, N, G]
    labels = torch.arange(1, logits.shape[2] + 1, device=logits.device)
    marked = (gold.classes[..., None] == labels) * gold.confidence[..., None]  # [B, G, C - 1]
    targets = (covers.float() @ marked).clamp(max=1)
    weights = (output.batch.mask & gold.annotated[:, None])[..., None].float()
    if gold.missing is not None:
        weights = weights * (1 - gold.missing[:, None] * (targets == 0))
    return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")


def score_words(output: NetworkOutput) -> Tensor:
    """Returns [B, R, labels]: the sum over the spans that cover a word, or the head's if higher."""
    _, depth, size = output.span_mask.shape
    words = torch.arange(output.batch.reach_mask.shape[1], device=output.span_mask.device)
    firsts = words[:size, None]
    extents = torch.arange(depth, device=words.device)[:, None, None]
    covers = (firsts <= words) & (words <= firsts + extents)  # [L, N, R]
    spans = output.span_logits.softmax(-1)[..., 1:] * output.span_mask[..., None]
    scores = covers.flatten(0, 1).T.float() @ spans.flatten(1, 2)
    if output.word_logits is None:
        return scores
    own = output.word_logits.sigmoid() * output.batch.mask[..., None]
    return scores.maximum(pad(own, (0, 0, 0, words.shape[0] - size)))


def add_word_scores(total: Tensor, output: NetworkOutput) -> None:
    """Add the batch's scores to total: [T, labels]. A mention may end in a later window."""
    batch = output.batch
    places = batch.starts[:, None] + torch.arange(batch.reach_mask.shape[1], device=total.device)
    scores = score_words(output) * batch.reach_mask[..., None]
    total.index_add_(0, places.flatten().clamp(max=len(total) - 1), scores.flatten(0, 1))
