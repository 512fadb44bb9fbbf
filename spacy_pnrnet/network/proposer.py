"""Equations 3 and 4: classify every span, and propose the K likeliest entities."""

import torch
from torch import Tensor, nn

from .types import Proposals, take_rows

# Nearly every span is no entity, so an initial bias to the empty class speeds up training.
_EMPTY_CLASS_BIAS = 4.0


def make_classifier(width: int, classes: int) -> nn.Linear:
    classifier = nn.Linear(width, classes)
    with torch.no_grad():
        classifier.bias[0] = _EMPTY_CLASS_BIAS
    return classifier


@torch.no_grad()
def add_classes(classifier: nn.Linear, count: int, *, is_correction: bool = False) -> None:
    """New rows copy the empty class's row, minus its initial bias, so old classes barely change."""
    drop = 0.0 if is_correction else _EMPTY_CLASS_BIAS
    weight, bias = classifier.weight, classifier.bias
    classifier.weight = nn.Parameter(torch.cat([weight, weight[:1].expand(count, -1)]))
    classifier.bias = nn.Parameter(torch.cat([bias, (bias[:1] - drop).expand(count)]))
    classifier.out_features += count


def count_likely(logits: Tensor, mask: Tensor, least: float) -> Tensor:
    """Count each window's spans with an entity probability of `least` or more. The minimum is 1.

    logits: [B, L, N, C], mask: [B, L, N]. Returns [B].
    """
    likely = 1 - logits.softmax(-1)[..., 0] >= least
    return (likely & mask).sum((1, 2)).clamp(min=1)


def propose(spans: Tensor, logits: Tensor, mask: Tensor, count: int) -> tuple[Tensor, Proposals]:
    """Pick each window's `count` best spans, or all of them, with masked ones last.

    spans: [B, L, N, d], logits: [B, L, N, C], mask: [B, L, N].
    Returns their features, [B, K, d], and their positions and class logits.
    """
    size = spans.shape[2]
    logits = logits.flatten(1, 2)
    # Log-odds rank as equation 4's probability does, and do not round to 0 or 1.
    odds = logits.detach()[..., 1:].logsumexp(-1) - logits.detach()[..., 0]
    odds = odds.masked_fill(~mask.flatten(1), -torch.inf)
    # A stable sort breaks ties the same way whatever the padding. ONNX's TopK is stable too.
    if torch.compiler.is_exporting():
        best = odds.topk(count).indices
    else:
        best = odds.argsort(dim=1, descending=True, stable=True)[:, :count]
    levels = best // size
    left = best - levels * size
    proposals = Proposals(take_rows(logits, best), left, left + levels)
    return take_rows(spans.flatten(1, 2), best), proposals
