"""From logits to scored mentions."""

from typing import NamedTuple

import torch
from torch import Tensor

from .types import NetworkOutput, Proposals, SetPrediction


class Mentions(NamedTuple):
    """Distinct mentions, one an entry. Positions are among the T tokens and inclusive."""

    classes: Tensor
    left: Tensor
    right: Tensor
    scores: Tensor


def decode(
    output: NetworkOutput, stage: Proposals | SetPrediction, *, threshold: float, max_length: int
) -> Mentions:
    """Read one stage of `output`, keeping mentions that score `threshold` or more.

    A query names its likeliest label, left end, and right end within `max_length` of that, and
    scores the product of the three probabilities. Training gives a mention to one query only, so
    the scores of queries that name the same mention add up.
    """
    scores, labels = stage.class_logits.softmax(-1)[..., 1:].max(-1)
    if isinstance(stage, Proposals):
        left, right = stage.left, stage.right
    else:
        left_scores, left = stage.left_logits.softmax(-1).max(-1)
        extent = torch.arange(stage.right_logits.shape[2], device=left.device) - left[..., None]
        allowed = (extent >= 0) & (extent < max_length)
        right_scores, right = torch.where(allowed, stage.right_logits.softmax(-1), -1).max(-1)
        scores = scores * left_scores * right_scores

    named = torch.stack([labels, left, right], dim=-1)
    same = (named[:, :, None] == named[:, None]).all(-1) & output.query_mask[:, None]
    scores = (same * scores[:, None]).sum(-1).clamp(max=1)
    keep = output.query_mask & ~same.tril(-1).any(-1) & (scores >= threshold)
    starts = output.batch.starts[:, None]
    return Mentions(labels[keep] + 1, (starts + left)[keep], (starts + right)[keep], scores[keep])
