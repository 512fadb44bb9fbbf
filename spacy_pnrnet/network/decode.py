"""From logits to scored mentions."""

from typing import NamedTuple

import torch
from torch import Tensor

from .types import NetworkOutput, Proposals, SetPrediction


class Mentions(NamedTuple):
    """One mention an entry. Positions are inclusive."""

    classes: Tensor
    left: Tensor
    right: Tensor
    scores: Tensor


def read_queries(stage: Proposals | SetPrediction, max_length: int) -> Mentions:
    """What each query names, as [B, K], with positions counted from its window's start.

    That is its likeliest label, left end, and right end within `max_length` of that. Its score is
    the product of the three probabilities.
    """
    scores, labels = stage.class_logits.softmax(-1)[..., 1:].max(-1)
    if isinstance(stage, Proposals):
        return Mentions(labels + 1, stage.left, stage.right, scores)
    left_scores, left = stage.left_logits.softmax(-1).max(-1)
    extent = torch.arange(stage.right_logits.shape[2], device=left.device) - left[..., None]
    allowed = (extent >= 0) & (extent < max_length)
    right_scores, right = torch.where(allowed, stage.right_logits.softmax(-1), -1).max(-1)
    return Mentions(labels + 1, left, right, scores * left_scores * right_scores)


def decode(
    output: NetworkOutput, stage: Proposals | SetPrediction, *, threshold: float, max_length: int
) -> Mentions:
    """Read one stage of `output`, as the distinct mentions that score `threshold` or more.

    Training gives a mention to one query only, so the scores of queries that name the same
    mention add up. Positions are among the T tokens.
    """
    classes, left, right, scores = read_queries(stage, max_length)
    named = torch.stack([classes, left, right], dim=-1)
    same = (named[:, :, None] == named[:, None]).all(-1) & output.query_mask[:, None]
    scores = (same * scores[:, None]).sum(-1).clamp(max=1)
    keep = output.query_mask & ~same.tril(-1).any(-1) & (scores >= threshold)
    starts = output.batch.starts[:, None]
    return Mentions(classes[keep], (starts + left)[keep], (starts + right)[keep], scores[keep])
