"""Equations 13 and 14: the cheapest one-to-one assignment of gold mentions to queries."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy
import torch
from torch import Tensor

from .fragments import fragment_agreement
from .transfer import download, upload
from .types import Gold, SetPrediction

UNMATCHED = -1


class Comparison(NamedTuple):
    """Every query against every gold mention, for S predictions over one batch of windows."""

    predictions: Sequence[SetPrediction]  # one for each decoder layer of each pass
    query_mask: Tensor  # [B, K]
    gold: Gold
    classes: Tensor  # [S, B, K, C], log-probabilities
    left: Tensor  # [S, B, K, G], the log-probability of each mention's first word
    right: Tensor  # [S, B, K, G]

    @classmethod
    def of(cls, predictions: Sequence[SetPrediction], query_mask: Tensor, gold: Gold) -> Self:
        """query_mask: [B, K]."""

        def pick(logits: list[Tensor], targets: Tensor) -> Tensor:
            index = targets[:, None].expand(-1, query_mask.shape[1], -1)
            return torch.stack([each.log_softmax(-1).gather(2, index) for each in logits])

        return cls(
            predictions,
            query_mask & gold.annotated[:, None],
            gold,
            torch.stack([each.class_logits for each in predictions]).log_softmax(-1),
            pick([each.left_logits for each in predictions], gold.left),
            pick([each.right_logits for each in predictions], gold.right),
        )


@torch.no_grad()
def match_cost(comparison: Comparison) -> Tensor:
    """Returns [S, B, K, G]: minus the summed probabilities of the gold class, ends and any gaps.

    With partial gold, a query that predicts another, possibly unannotated label costs more to
    match, since that prediction may be right.
    """
    predictions, _, gold, classes, left, right = comparison
    classes, index = classes.exp(), gold.classes[:, None].expand_as(left)
    cost = -(classes.gather(3, index) + left.exp() + right.exp())
    if predictions[0].gap_logits is not None:
        cost -= torch.stack([fragment_agreement(each, gold) for each in predictions])
    if gold.missing is not None:
        unmarked = classes * torch.nn.functional.pad(gold.missing, (1, 0))[:, None]
        cost += unmarked.sum(-1, keepdim=True) - unmarked.gather(3, index)
    # SciPy refuses NaN. The loss will be NaN too, and is reported there.
    return cost.nan_to_num_()


def match(comparisons: Sequence[Comparison]) -> list[Tensor]:
    """Match each prediction separately, with one device synchronisation in all.

    Returns [S, B, K] for each batch: the index of each query's gold mention, or UNMATCHED.
    """
    # Importing this takes most of a second, which every spaCy pipeline would pay.
    from scipy.optimize import linear_sum_assignment

    sizes = [
        torch.stack([each.query_mask.sum(1), (each.gold.classes > 0).sum(1)], dim=1).float()
        for each in comparisons
    ]
    arrays, results = download([*sizes, *map(match_cost, comparisons)]), []
    for counts, costs in zip(arrays[: len(sizes)], arrays[len(sizes) :], strict=True):
        matches = numpy.full(costs.shape[:3], UNMATCHED, dtype=numpy.int64)
        for window, (queries, mentions) in enumerate(counts.astype(int).tolist()):
            for number, cost in enumerate(costs[:, window, :queries, :mentions]):
                rows, columns = linear_sum_assignment(cost)
                matches[number, window, rows] = columns
        results.append(upload(matches, sizes[0].device))
    return results
