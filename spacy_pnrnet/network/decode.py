"""From logits to scored mentions."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from .fragments import read_gaps
from .types import NetworkOutput, Proposals, SetPrediction, take_rows

# An output, and the one of its stages to read.
Stage = tuple[NetworkOutput, Proposals | SetPrediction]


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
    gaps, attributes = torch.zeros_like(labels), scores.new_zeros(*labels.shape, 0)
    if isinstance(stage, Proposals):
        return Mentions(labels + 1, stage.left, stage.right, gaps, scores, attributes)
    left_scores, left = stage.left_logits.softmax(-1).max(-1)
    extent = torch.arange(stage.right_logits.shape[2], device=left.device) - left[..., None]
    allowed = (extent >= 0) & (extent < max_length)
    right_scores, right = torch.where(allowed, stage.right_logits.softmax(-1), -1).max(-1)
    scores = scores * left_scores * right_scores
    if stage.gap_logits is not None:
        gaps, certainty = read_gaps(stage, left, right)
        scores = scores * certainty
    if stage.attribute_logits is not None:
        attributes = stage.attribute_logits
    return Mentions(labels + 1, left, right, gaps, scores, attributes)


def decode(stages: Iterable[Stage], *, threshold: float, max_length: int) -> Mentions:
    """Read one stage of each output, as the distinct mentions that score `threshold` or more.

    Positions are among the T tokens. Selecting makes a GPU wait, so it is done once for all.
    """
    parts = [add_votes(output, read_queries(stage, max_length)) for output, stage in stages]
    if not parts:
        return Mentions(*torch.zeros(len(Mentions._fields), 0))
    joined = Mentions(*map(torch.cat, zip(*parts, strict=True)))
    (kept,) = (joined.scores >= threshold).nonzero(as_tuple=True)
    return Mentions(*(column.index_select(0, kept) for column in joined))


def add_votes(output: NetworkOutput, each: Mentions) -> Mentions:
    """From [B, K] to [B * K], with a score of -1 for a masked query or a repeat.

    Training gives a mention to one query only, so the scores of those that name it add up.
    """
    named = torch.stack([each.classes, each.left, each.right, each.gaps], dim=-1)
    same = (named[:, :, None] == named[:, None]).all(-1) & output.query_mask[:, None]
    votes = same * each.scores[:, None]
    scores = votes.sum(-1).clamp(max=1).where(output.query_mask & ~same.tril(-1).any(-1), -1)
    attributes = each.attributes
    if attributes.shape[2]:
        # Only the query that training gave the mention to has learned them.
        attributes = take_rows(attributes, votes.argmax(-1))
    starts = output.batch.starts[:, None]
    columns = (each.classes, starts + each.left, starts + each.right, each.gaps, scores, attributes)
    return Mentions(*(column.flatten(0, 1) for column in columns))
