"""From logits to scored mentions."""

from typing import NamedTuple

import torch
from torch import Tensor

from .fragments import read_gaps
from .types import NetworkOutput, Proposals, SetPrediction, take_rows


class Mentions(NamedTuple):
    """One mention an entry. Positions are inclusive."""

    classes: Tensor
    left: Tensor
    right: Tensor
    gaps: Tensor  # as fragments.py describes
    scores: Tensor
    attributes: Tensor  # each entry is V log-probabilities


def read_queries(stage: Proposals | SetPrediction, max_length: int) -> Mentions:
    """What each query names, as [B, K], with positions counted from its window's start.

    That is its likeliest label, left end, and right end within `max_length` of that. Its score is
    the product of the three probabilities, and of that of its having a gap or none.
    """
    scores, labels = stage.class_logits.softmax(-1)[..., 1:].max(-1)
    gaps, attributes = torch.zeros_like(labels), stage.class_logits[..., :0]
    if isinstance(stage, Proposals):
        return Mentions(labels + 1, stage.left, stage.right, gaps, scores, attributes)
    left_scores, left = stage.left_logits.softmax(-1).max(-1)
    extent = torch.arange(stage.right_logits.shape[2], device=left.device) - left[..., None]
    allowed = (extent >= 0) & (extent < max_length)
    right_scores, right = torch.where(allowed, stage.right_logits.softmax(-1), -1).max(-1)
    scores = scores * left_scores * right_scores
    if stage.gap_logits is not None:
        gaps, certainty = read_gaps(stage.gap_logits, left, right)
        scores = scores * certainty
    if stage.attribute_logits is not None:
        attributes = stage.attribute_logits
    return Mentions(labels + 1, left, right, gaps, scores, attributes)


def decode(
    output: NetworkOutput, stage: Proposals | SetPrediction, *, threshold: float, max_length: int
) -> Mentions:
    """Read one stage of `output`, as the distinct mentions that score `threshold` or more.

    Training gives a mention to one query only, so the scores of queries that name the same
    mention add up. Positions are among the T tokens.
    """
    each = read_queries(stage, max_length)
    named = torch.stack([each.classes, each.left, each.right, each.gaps], dim=-1)
    same = (named[:, :, None] == named[:, None]).all(-1) & output.query_mask[:, None]
    votes = same * each.scores[:, None]
    scores = votes.sum(-1).clamp(max=1)
    keep = output.query_mask & ~same.tril(-1).any(-1) & (scores >= threshold)
    attributes = each.attributes
    if attributes.shape[2]:
        # Only the query that training gave the mention to has learned them.
        attributes = take_rows(attributes, votes.argmax(-1))
    starts, kept = output.batch.starts[:, None], keep.nonzero(as_tuple=True)
    columns = (each.classes, starts + each.left, starts + each.right, each.gaps, scores, attributes)
    return Mentions(*(column[kept] for column in columns))
