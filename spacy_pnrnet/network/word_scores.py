"""Each word's chance of lying in a mention, whatever that mention's boundaries are."""

import torch
from torch import Tensor

from .types import NetworkOutput


def score_words(output: NetworkOutput) -> Tensor:
    """Returns [B, R, labels]: for each label, the sum over the spans that cover a word.

    The pyramid has every short span. A longer mention is known only to the decoder.
    """
    _, depth, size = output.span_mask.shape
    words = torch.arange(output.batch.reach_mask.shape[1], device=output.span_mask.device)
    firsts = words[:size, None]
    extents = torch.arange(depth, device=words.device)[:, None, None]
    covers = (firsts <= words) & (words <= firsts + extents)  # [L, N, R]
    spans = output.span_logits.softmax(-1)[..., 1:] * output.span_mask[..., None]
    scores = covers.flatten(0, 1).T.float() @ spans.flatten(1, 2)
    if not output.layers:
        return scores
    last = output.layers[-1]
    queries = last.class_logits.softmax(-1)[..., 1:] * output.query_mask[..., None]
    has_begun = last.left_logits.softmax(-1) @ (firsts <= words).float()
    goes_on = last.right_logits.softmax(-1) @ (words <= words[:, None]).float()
    return scores.maximum((has_begun * goes_on).mT @ queries)


def add_word_scores(total: Tensor, output: NetworkOutput) -> None:
    """Add the batch's scores to total: [T, labels]. A mention may end in a later window."""
    batch = output.batch
    places = batch.starts[:, None] + torch.arange(batch.reach_mask.shape[1], device=total.device)
    scores = score_words(output) * batch.reach_mask[..., None]
    total.index_add_(0, places.flatten().clamp(max=len(total) - 1), scores.flatten(0, 1))
