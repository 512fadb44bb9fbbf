"""From logits to scored mentions."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import torch
from torch.nn.functional import embedding

from .fragments import read_gaps
from .transfer import download
from .types import NetworkOutput, Proposals, SetPrediction, take_rows

# A network output, and the stage of it to decode.
Stage = tuple[NetworkOutput, Proposals | SetPrediction]
# Above any position in a window, so that a class and two ends fit in one number.
_MAX_POSITION = 1 << 20


class DecodedSpans(NamedTuple):
    """Columns with an entry for each mention, as tensors or NumPy arrays. Ends are inclusive."""

    classes: Any
    left: Any
    right: Any
    gaps: Any  # as fragments.py describes
    scores: Any
    attributes: Any  # each entry is V log-probabilities

    def select(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in self))

    def to_numpy(self) -> Self:
        return type(self)(*download(self[:4]), *download(self[4:]))


def read_queries(stage: Proposals | SetPrediction, max_length: int) -> DecodedSpans:
    """Each query's prediction, as [B, K], with positions counted from its window's start.

    That is its likeliest label, left end, and right end within `max_length` of the left. The score
    is the product of those three probabilities and the confidence of its gap decision.
    """
    scores, labels = stage.class_logits.softmax(-1)[..., 1:].max(-1)
    gaps, attributes = torch.zeros_like(labels), scores.new_zeros(*labels.shape, 0)
    if isinstance(stage, Proposals):
        return DecodedSpans(labels + 1, stage.left, stage.right, gaps, scores, attributes)
    left_scores, left = stage.left_logits.softmax(-1).max(-1)
    # A row for each left end, with 0 where the right end may be and -2 elsewhere.
    places = torch.arange(stage.right_logits.shape[2], device=left.device)
    extents = places - places[: stage.left_logits.shape[2], None]
    penalties = embedding(left, -2.0 * ((extents < 0) | (extents >= max_length)))
    right_scores, right = penalties.add_(stage.right_logits.softmax(-1)).max(-1)
    scores = scores * left_scores * right_scores
    if stage.gap_logits is not None:
        gaps, certainty = read_gaps(stage, left, right)
        scores = scores * certainty
    if stage.attribute_logits is not None:
        attributes = stage.attribute_logits
    return DecodedSpans(labels + 1, left, right, gaps, scores, attributes)


def decode(stages: Iterable[Stage], *, max_length: int) -> DecodedSpans:
    """Decode one stage of each output, an entry per query, with no device synchronisation.

    Positions are among the T tokens. A masked query, or one that repeats another, scores -1.
    """
    parts = [add_votes(output, read_queries(stage, max_length)) for output, stage in stages]
    if not parts:
        none = torch.zeros(0, dtype=torch.long)
        return DecodedSpans(none, none, none, none, torch.zeros(0), torch.zeros(0, 0))
    return DecodedSpans(*map(torch.cat, zip(*parts, strict=True)))


def add_votes(output: NetworkOutput, each: DecodedSpans) -> DecodedSpans:
    """From [B, K] to [B * K], with a score of -1 for a masked query or a repeat.

    Training matches a mention to only one query, so queries that predict it sum their scores.
    """
    named = (each.classes * _MAX_POSITION + each.left) * _MAX_POSITION + each.right
    same = (named[:, :, None] == named[:, None]) & output.query_mask[:, None]
    same = same & (each.gaps[:, :, None] == each.gaps[:, None])
    votes = same * each.scores[:, None]
    scores = votes.sum(-1).clamp(max=1).where(output.query_mask & ~same.tril(-1).any(-1), -1)
    attributes = each.attributes
    if attributes.shape[2]:
        # Take the top query's attributes, since only a matched query is trained on them.
        attributes = take_rows(attributes, votes.argmax(-1))
    starts = output.batch.starts[:, None]
    columns = (each.classes, starts + each.left, starts + each.right, each.gaps, scores, attributes)
    return DecodedSpans(*(column.flatten(0, 1) for column in columns))
