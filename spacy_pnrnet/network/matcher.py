"""Equations 13 and 14: the cheapest one-to-one assignment of gold mentions to queries."""

from collections.abc import Sequence

import numpy
import torch
from torch import Tensor
from torch.nn.functional import pad

from .fragments import fragment_agreement
from .types import Gold, SetPrediction

UNMATCHED = -1


def match_cost(prediction: SetPrediction, gold: Gold) -> Tensor:
    """Returns [B, K, G]: minus the summed probabilities of the gold class, ends and any gaps.

    A query costs more if it names another label that may be unmarked, since it may well be right.
    """
    queries = prediction.class_logits.shape[1]
    targets = (gold.classes, gold.left, gold.right)
    probabilities = [
        logits.softmax(-1).gather(2, target[:, None].expand(-1, queries, -1))
        for logits, target in zip(prediction[:3], targets, strict=True)
    ]
    if prediction.gap_logits is not None:
        probabilities.append(fragment_agreement(prediction, gold))
    classes = prediction.class_logits.softmax(-1)
    missing = pad(gold.missing, (1, classes.shape[2] - 1 - gold.missing.shape[1]))
    unmarked = classes * missing[:, None]
    own = unmarked.gather(2, gold.classes[:, None].expand(-1, queries, -1))
    return (unmarked.sum(-1, keepdim=True) - own) - torch.stack(probabilities).sum(0)


@torch.no_grad()
def match(layers: Sequence[SetPrediction], query_mask: Tensor, gold: Gold) -> Tensor:
    """Match each layer on its own. query_mask: [B, K].

    Returns [layers, B, K]: the index of each query's gold mention, or UNMATCHED.
    """
    # Importing this takes most of a second, which every spaCy pipeline would pay.
    from scipy.optimize import linear_sum_assignment

    costs = torch.stack([match_cost(layer, gold) for layer in layers]).cpu().numpy()
    counts = torch.stack([query_mask.sum(1), (gold.classes > 0).sum(1)], dim=1).tolist()
    matches = numpy.full(costs.shape[:3], UNMATCHED, dtype=numpy.int64)
    for layer, window in numpy.ndindex(costs.shape[:2]):
        queries, mentions = counts[window]
        rows, columns = linear_sum_assignment(costs[layer, window, :queries, :mentions])
        matches[layer, window, rows] = columns
    return torch.from_numpy(matches).to(query_mask.device)
