"""Equations 12 and 15. Every loss is a sum over the batch, as in the paper."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, one_hot

from .forms import FORMS
from .fragments import fragment_loss
from .matcher import UNMATCHED, match
from .settings import NetworkSettings
from .types import Gold, NetworkOutput, SetPrediction, take_rows

LOSS_NAMES = ("proposals", "classes", "boundaries", "fragments", "attributes", "consistency")
# By name. Each has its weight already, so their sum is what training lowers.
Losses = dict[str, Tensor]
# With 1, the mentions' own losses drown it, and rare values go unlearned.
_ATTRIBUTE_WEIGHT = 3


def training_losses(
    passes: Sequence[NetworkOutput], gold: Gold, settings: NetworkSettings
) -> Losses:
    """The mean losses of one or two passes over the same windows, and their disagreement."""
    each = [pass_losses(output, gold, settings) for output in passes]
    losses = {name: torch.stack([one[name] for one in each]).mean() for name in each[0]}
    losses["consistency"] = passes[0].span_logits.new_zeros(())
    if len(passes) == 2 and passes[0].proposals is not None:
        first, second = passes
        mask = first.span_mask & gold.annotated[:, None, None]
        apart = disagreement(first.span_logits, second.span_logits, mask)
        losses["consistency"] = settings.consistency_weight * apart
    return losses


def disagreement(first: Tensor, second: Tensor, mask: Tensor) -> Tensor:
    """The mean of the two KL divergences, as in R-Drop (Liang et al., 2021).

    first and second: [B, L, N, C] logits, mask: [B, L, N].
    """
    first, second = first.log_softmax(-1), second.log_softmax(-1)
    one_way = kl_div(first, second, reduction="none", log_target=True)
    other_way = kl_div(second, first, reduction="none", log_target=True)
    return ((one_way + other_way).sum(-1) * mask).sum() / 2


def pass_losses(output: NetworkOutput, gold: Gold, settings: NetworkSettings) -> Losses:
    """The proposal loss, and the parts of the set loss over all layers."""
    form, zero = FORMS[settings.form], output.span_logits.new_zeros(())
    losses = {"proposals": zero}
    if output.proposals is not None:
        mask = output.span_mask & gold.annotated[:, None, None]
        # Only refinement can extend a prefix.
        prefixes = form.proposes_prefixes and settings.decoder_depth > 0
        losses["proposals"] = proposal_loss(output.span_logits, mask, gold, prefixes=prefixes)
    if output.layers:
        mask = output.query_mask & gold.annotated[:, None]
        share = form.layer_weight(len(output.layers))
        weights = {"classes": settings.class_weight, "boundaries": settings.boundary_weight}
        for layer, matches in zip(output.layers, match(output.layers, mask, gold), strict=True):
            for name, loss in set_losses(layer, matches, mask, gold, settings.empty_weight).items():
                losses[name] = losses.get(name, zero) + share * (weights.get(name, 1) * loss)
    return losses


def proposal_loss(logits: Tensor, mask: Tensor, gold: Gold, *, prefixes: bool) -> Tensor:
    """Cross-entropy over all spans. logits: [B, L, N, C], mask: [B, L, N].

    A span with several labels shares its target between them. A mention longer than L is left
    out, or with `prefixes` gives its label to its first L tokens.
    """
    depth = logits.shape[1]
    levels = gold.right - gold.left
    used = gold.confidence * ((levels < depth) | prefixes)
    windows = torch.arange(len(logits), device=logits.device)[:, None]
    places = (windows, levels.clamp(max=depth - 1), gold.left, gold.classes)
    marks = torch.zeros_like(logits).index_put_(places, used.to(logits.dtype), accumulate=True)

    classes, left, right = gold.rejected.unbind(2)
    places = (windows, (right - left).clamp(max=depth - 1), left, classes)
    wrong = ((classes > 0) & (right - left < depth)).to(logits.dtype)
    rejected = torch.zeros_like(logits).index_put_(places, wrong, accumulate=True)
    allowed = _unmarked_chances(gold, logits)[:, None, None] * (rejected == 0)
    return (_cross_entropies(logits, _fill_targets(marks, logits, allowed)) * mask).sum()


def set_losses(
    prediction: SetPrediction, matches: Tensor, mask: Tensor, gold: Gold, empty_weight: float = 1
) -> Losses:
    """One layer's, for each of its heads. matches: [B, K], mask: [B, K]."""
    logits, index = prediction.class_logits, matches.clamp(min=0)
    confidence = gold.confidence.gather(1, index) * (matches != UNMATCHED)
    marks = one_hot(gold.classes.gather(1, index), logits.shape[2]) * confidence[..., None]
    allowed = _unmarked_chances(gold, logits)[:, None] * (1 - _names_rejected(prediction, gold))
    shares = _fill_targets(marks.to(logits.dtype), logits, allowed)
    shares[..., 0] *= empty_weight
    classes = _cross_entropies(logits, shares)
    left = _cross_entropies(prediction.left_logits, gold.left.gather(1, index))
    right = _cross_entropies(prediction.right_logits, gold.right.gather(1, index))
    losses = {"classes": (classes * mask).sum(), "boundaries": ((left + right) * confidence).sum()}
    if prediction.gap_logits is not None:
        losses["fragments"] = (fragment_loss(prediction, index, gold) * confidence).sum()
    if prediction.attribute_logits is not None:
        targets = take_rows(gold.attributes, index) * confidence[..., None]
        losses["attributes"] = -_ATTRIBUTE_WEIGHT * (targets * prediction.attribute_logits).sum()
    return losses


def _unmarked_chances(gold: Gold, logits: Tensor) -> Tensor:
    """logits: [..., C]. Returns [B, C]: how likely a span of each class is to be unmarked."""
    chances = logits.new_zeros(len(gold.missing), logits.shape[-1])
    chances[:, 0] = 1
    chances[:, 1 : 1 + gold.missing.shape[1]] = gold.missing
    return chances


@torch.no_grad()
def _fill_targets(marks: Tensor, logits: Tensor, allowed: Tensor) -> Tensor:
    """All are [..., C]. What a span's marks leave open goes to the classes that it may have.

    They share it by their posterior, given that the span is unmarked. That has the gradient of the
    marginal likelihood, and with complete gold it all goes to the empty class.
    """
    marked = marks.sum(-1, keepdim=True)
    posterior = (logits + allowed.log()).softmax(-1)
    return marks / marked.clamp(min=1) + (1 - marked).clamp(min=0) * posterior


@torch.no_grad()
def _names_rejected(prediction: SetPrediction, gold: Gold) -> Tensor:
    """Returns [B, K, C]: how likely a query's boundaries are those of a rejected mention."""
    logits = prediction.class_logits
    classes, left, right = gold.rejected[:, None].expand(-1, logits.shape[1], -1, -1).unbind(3)
    starts = prediction.left_logits.softmax(-1).gather(2, left)
    ends = prediction.right_logits.softmax(-1).gather(2, right)
    named = torch.zeros_like(logits).scatter_add_(2, classes, starts * ends * (classes > 0))
    return named.clamp(max=1)


def _cross_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """logits: [..., X], targets: [...] indices or [..., X] probabilities. Returns [...]."""
    last = logits.dim() - 2
    rows = cross_entropy(logits.flatten(0, last), targets.flatten(0, last), reduction="none")
    return rows.view(logits.shape[:-1])
