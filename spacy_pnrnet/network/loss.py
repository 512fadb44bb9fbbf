"""Equations 12 and 15. Every loss is a sum over the batch, as in the paper."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .matcher import UNMATCHED, match
from .settings import NetworkSettings
from .types import Gold, NetworkOutput, SetPrediction


def training_loss(passes: Sequence[NetworkOutput], gold: Gold, settings: NetworkSettings) -> Tensor:
    """The mean loss of one or two passes over the same windows, plus their disagreement."""
    loss = torch.stack([total_loss(output, gold, settings) for output in passes]).mean()
    if len(passes) == 2 and passes[0].proposals is not None:
        first, second = passes
        mask = first.span_mask & gold.annotated[:, None, None]
        apart = disagreement(first.span_logits, second.span_logits, mask)
        loss = loss + settings.consistency_weight * apart
    return loss


def disagreement(first: Tensor, second: Tensor, mask: Tensor) -> Tensor:
    """The mean of the two KL divergences, as in R-Drop (Liang et al., 2021).

    first and second: [B, L, N, C] logits, mask: [B, L, N].
    """
    first, second = first.log_softmax(-1), second.log_softmax(-1)
    return (((first.exp() - second.exp()) * (first - second)).sum(-1) * mask).sum() / 2


def total_loss(output: NetworkOutput, gold: Gold, settings: NetworkSettings) -> Tensor:
    """The proposal loss, plus the layers' set losses: summed, or averaged in the anchored form."""
    loss = output.span_logits.new_zeros(())
    if output.proposals is not None:
        mask = output.span_mask & gold.annotated[:, None, None]
        loss = proposal_loss(output.span_logits, mask, gold, prefixes=settings.proposes_prefixes)
    if output.layers:
        mask = output.query_mask & gold.annotated[:, None]
        share = 1 / len(output.layers) if settings.anchored else 1
        for layer, matches in zip(output.layers, match(output.layers, mask, gold), strict=True):
            classes, boundaries = set_loss(layer, matches, mask, gold)
            weighted = settings.class_weight * classes + settings.boundary_weight * boundaries
            loss = loss + share * weighted
    return loss


def proposal_loss(logits: Tensor, mask: Tensor, gold: Gold, *, prefixes: bool) -> Tensor:
    """Cross-entropy over all spans. logits: [B, L, N, C], mask: [B, L, N].

    A span with several labels shares its target between them. A mention longer than L is left
    out, or with `prefixes` gives its label to its first L tokens.
    """
    depth = logits.shape[1]
    levels = gold.right - gold.left
    used = (gold.classes > 0) & ((levels < depth) | prefixes)
    windows = torch.arange(len(logits), device=logits.device)[:, None].expand_as(levels)
    places = (windows, levels.clamp(max=depth - 1), gold.left, gold.classes)
    targets = torch.zeros_like(logits).index_put_(places, used.to(logits.dtype), accumulate=True)
    targets[..., 0] = targets.sum(-1) == 0
    targets /= targets.sum(-1, keepdim=True)
    return -((targets * logits.log_softmax(-1)).sum(-1) * mask).sum()


def set_loss(
    prediction: SetPrediction, matches: Tensor, mask: Tensor, gold: Gold
) -> tuple[Tensor, Tensor]:
    """One layer's class loss and boundary loss. matches: [B, K], mask: [B, K]."""
    matched = matches != UNMATCHED
    index = matches.clamp(min=0)

    def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
        return -logits.log_softmax(-1).gather(2, targets[..., None]).squeeze(2)

    classes = cross_entropy(prediction.class_logits, gold.classes.gather(1, index) * matched)
    left = cross_entropy(prediction.left_logits, gold.left.gather(1, index))
    right = cross_entropy(prediction.right_logits, gold.right.gather(1, index))
    return (classes * mask).sum(), ((left + right) * matched).sum()
