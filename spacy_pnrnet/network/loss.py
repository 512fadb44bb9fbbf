"""Equations 12 and 15. Every loss is a sum over the batch, as in the paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from .forms import FORMS
from .fragments import fragment_loss
from .matcher import UNMATCHED, Comparison, match
from .settings import NetworkSettings
from .types import Gold, NetworkOutput, SetPrediction, take_rows
from .word_scores import word_loss

LOSS_NAMES = (
    "proposals",
    "classes",
    "boundaries",
    "fragments",
    "attributes",
    "words",
    "consistency",
)
# The output of one or two passes over the same windows, and those windows' gold.
Batch = tuple[Sequence[NetworkOutput], Gold]
# With a weight of 1, the other losses dominate and rare attribute values are not learned.
_ATTRIBUTE_WEIGHT = 3


def training_losses(batches: Sequence[Batch], settings: NetworkSettings) -> Tensor:
    """Returns the weighted losses in the order of `LOSS_NAMES`, averaged over the passes."""
    terms = [term for batch in batches for term in _first_stage_losses(*batch, settings)]
    for passes, gold in batches:
        scored = (each for each in passes if each.word_logits is not None)
        terms += [("words", word_loss(each, gold) / len(passes)) for each in scored]
    if settings.decoder_depth:
        comparisons = [
            Comparison.of([each for p in passes for each in p.layers], passes[0].query_mask, gold)
            for passes, gold in batches
        ]
        share = FORMS[settings.form].layer_weight(settings.decoder_depth) / len(batches[0][0])
        weights = {"classes": settings.class_weight, "boundaries": settings.boundary_weight}
        for comparison, matches in zip(comparisons, match(comparisons), strict=True):
            for name, loss in set_losses(comparison, matches, settings.empty_weight):
                terms.append((name, share * weights.get(name, 1) * loss))
    zero = terms[0][1].new_zeros(())
    return torch.stack([sum((t for n, t in terms if n == name), zero) for name in LOSS_NAMES])


def _first_stage_losses(
    passes: Sequence[NetworkOutput], gold: Gold, settings: NetworkSettings
) -> Iterator[tuple[str, Tensor]]:
    if passes[0].proposals is None:
        return
    mask = passes[0].span_mask & gold.annotated[:, None, None]
    # Only refinement can extend a prefix.
    prefixes = FORMS[settings.form].proposes_prefixes and settings.decoder_depth > 0
    log_probs = [output.span_logits.log_softmax(-1) for output in passes]
    if settings.boundary_smoothing:
        gold = smooth_boundaries(gold, settings.boundary_smoothing, *mask.shape[1:])
    for each in log_probs:
        yield "proposals", proposal_loss(each, mask, gold, prefixes=prefixes) / len(passes)
    if len(passes) == 2:
        first, second = log_probs
        yield "consistency", settings.consistency_weight * disagreement(first, second, mask)


def smooth_boundaries(gold: Gold, share: float, depth: int, size: int) -> Gold:
    """Give a share of each mention's target to the four spans with one end a word away.

    This is boundary smoothing (Zhu and Li, 2022), for a pyramid of L = `depth` and N = `size`.
    """
    left = torch.cat([gold.left - 1, gold.left + 1, gold.left, gold.left], dim=1)
    right = torch.cat([gold.right, gold.right, gold.right - 1, gold.right + 1], dim=1)
    fits = (gold.right - gold.left < depth - 1).repeat(1, 4)
    exists = fits & (left >= 0) & (left < size) & (left <= right)
    near = gold.confidence.repeat(1, 4) * exists * (share / 4)
    return replace(
        gold,
        classes=gold.classes.repeat(1, 5),
        left=torch.cat([gold.left, left * exists], dim=1),
        right=torch.cat([gold.right, right * exists], dim=1),
        confidence=torch.cat([gold.confidence * (1 - share), near], dim=1),
    )


def disagreement(first: Tensor, second: Tensor, mask: Tensor) -> Tensor:
    """The mean of the two KL divergences, as in R-Drop (Liang et al., 2021).

    first and second: [B, L, N, C] log-probabilities, mask: [B, L, N].
    """
    return (((first.exp() - second.exp()) * (first - second)).sum(-1) * mask).sum() / 2


def proposal_loss(log_probs: Tensor, mask: Tensor, gold: Gold, *, prefixes: bool) -> Tensor:
    """Cross-entropy over all spans. log_probs: [B, L, N, C], mask: [B, L, N].

    A span with several labels shares its target between them. A mention longer than L is left
    out, or with `prefixes` gives its label to its first L tokens.
    """
    count, depth, size, classes = log_probs.shape

    def place(left: Tensor, right: Tensor) -> Tensor:
        """left, right: [B, X]. Returns [B, X], among a window's L x N spans."""
        return (right - left).clamp(max=depth - 1) * size + left

    log_probs, mask = log_probs.flatten(1, 2), mask.flatten(1)
    places = place(gold.left, gold.right)
    weights = gold.confidence * ((gold.right - gold.left < depth) | prefixes)
    marked = weights.new_zeros(mask.shape).scatter_add_(1, places, weights)
    shares = weights * (mask / marked.clamp(min=1)).gather(1, places)
    loss = -(shares * log_probs.flatten(1).gather(1, places * classes + gold.classes)).sum()

    rejected = None
    if gold.rejected is not None:
        wrong, left, right = gold.rejected.unbind(2)
        counts = ((wrong > 0) & (right - left < depth)).float()
        rejected = counts.new_zeros(count, depth * size * classes)
        rejected = rejected.scatter_add_(1, place(left, right) * classes + wrong, counts)
        rejected = rejected.view_as(log_probs)
    unmarked = _unmarked_loss(log_probs, gold, rejected)
    return loss + (unmarked * ((1 - marked).clamp(min=0) * mask)).sum()


def set_losses(
    comparison: Comparison, matches: Tensor, empty_weight: float
) -> Iterator[tuple[str, Tensor]]:
    """Each head's loss, summed over the S predictions. matches: [S, B, K]."""
    predictions, mask, gold, classes, left, right = comparison
    index = matches.clamp(min=0)

    def of_match(values: Tensor) -> Tensor:
        """values: [B, G]. Returns [S, B, K]."""
        return values.expand(len(index), -1, -1).gather(2, index)

    confidence = of_match(gold.confidence) * (matches != UNMATCHED)
    rejected = None
    if gold.rejected is not None:
        rejected = torch.stack([_names_rejected(each, gold.rejected) for each in predictions])
    unmarked = _unmarked_loss(classes, gold, rejected, empty_weight)
    marked = -classes.gather(3, of_match(gold.classes)[..., None])[..., 0]
    yield "classes", ((confidence * marked + (1 - confidence) * unmarked) * mask).sum()
    yield "boundaries", -((left + right).gather(3, index[..., None])[..., 0] * confidence).sum()
    for prediction, own, weights in zip(predictions, index, confidence, strict=True):
        if prediction.gap_logits is not None:
            yield "fragments", (fragment_loss(prediction, own, gold) * weights).sum()
        if prediction.attribute_logits is not None:
            targets = take_rows(gold.attributes, own) * weights[..., None]
            yield "attributes", -_ATTRIBUTE_WEIGHT * (targets * prediction.attribute_logits).sum()


def _unmarked_loss(
    log_probs: Tensor, gold: Gold, rejected: Tensor | None, empty_weight: float = 1
) -> Tensor:
    """The loss of each span or query that has no gold mention. log_probs, rejected: [..., B, X, C].

    With complete gold, its class is the empty one. With partial gold, the target is the posterior
    over the classes that it may have, which gives the gradient of the marginal likelihood.
    """
    if gold.missing is None:
        return -empty_weight * log_probs[..., 0]
    with torch.no_grad():
        allowed = pad(gold.missing, (1, 0), value=1.0)[:, None]
        if rejected is not None:
            allowed = allowed * (1 - rejected.clamp(max=1))
        targets = (log_probs + allowed.log()).softmax(-1)
        targets[..., 0] *= empty_weight
    return -(targets * log_probs).sum(-1)


@torch.no_grad()
def _names_rejected(prediction: SetPrediction, rejected: Tensor) -> Tensor:
    """rejected: [B, J, 3]. Returns [B, K, C]: the probability of being on a rejected span."""
    logits = prediction.class_logits
    classes, left, right = rejected[:, None].expand(-1, logits.shape[1], -1, -1).unbind(3)
    starts = prediction.left_logits.softmax(-1).gather(2, left)
    ends = prediction.right_logits.softmax(-1).gather(2, right)
    return torch.zeros_like(logits).scatter_add_(2, classes, starts * ends * (classes > 0))
