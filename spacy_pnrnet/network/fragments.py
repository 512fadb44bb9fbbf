"""Discontinuous mentions: which words a span leaves out, much as DETR adds a mask to a box.

A mention's gaps are a bit mask: bit j is set if the word at its start + j + 1 is left out.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, logsigmoid

from .types import MASKED_LOGIT, Gold, SetPrediction, take_rows

# Gaps lie within this many words after a mention's first. J is the most that a batch needs.
GAP_REACH = 48
_NO_GAP_BIAS = 3.0
_EDGE_WIDTH = 16


class FragmentHead(nn.Module):
    """Predicts whether there is a gap, its first and last word, and which words between are in it.

    Few mentions have a gap, so a per-word head trained on all mentions would always say no.
    The first and last word are chosen as a pair, since per-word decisions blend the two readings
    of "bad heart and lung function" into "bad heart lung function".
    """

    def __init__(self, width: int):
        super().__init__()
        hidden = width // 2
        self.mention = nn.Linear(3 * width, hidden)
        self.token = nn.Linear(width, hidden, bias=False)
        self.from_left = nn.Parameter(0.3 * torch.randn(GAP_REACH, hidden))
        self.to_right = nn.Parameter(0.3 * torch.randn(GAP_REACH + 1, hidden))
        self.word = nn.Linear(hidden, 3 + 2 * _EDGE_WIDTH)
        self.lengths = nn.Linear(hidden, GAP_REACH)
        self.has_gap = nn.Linear(2 * hidden, 1)
        nn.init.constant_(self.has_gap.bias, -_NO_GAP_BIAS)

    def forward(self, queries: Tensor, tokens: Tensor, prediction: SetPrediction) -> SetPrediction:
        """queries: [B, K, d], tokens: [B, R, d]. Adds gap logits for each query's best span."""
        left, right = _likeliest_ends(prediction)
        ends = take_rows(tokens, left), take_rows(tokens, right)
        mention = self.mention(torch.cat([queries, *ends], dim=-1))

        size = GAP_REACH
        # On a GPU, reading this number would need a device synchronisation.
        if tokens.is_cpu and not torch.compiler.is_exporting():
            size = int((right - left - 1).max().clamp(1, GAP_REACH))
        steps = torch.arange(size, device=left.device)
        words = left[..., None] + 1 + steps
        remaining = (right[..., None] - words).clamp(0, GAP_REACH)
        hidden = take_rows(self.token(tokens), words.clamp(max=tokens.shape[1] - 1).flatten(1))
        hidden = hidden.unflatten(1, (-1, size)) + embedding(remaining, self.to_right)
        hidden = hidden.add_(mention[:, :, None]).add_(self.from_left[:size]).relu_()

        inside, mention = remaining > 0, mention.relu()
        has_gap = self.has_gap(torch.cat([mention, (hidden * inside[..., None]).amax(2)], dim=-1))
        parts = self.word(hidden).split([1, 1, 1, _EDGE_WIDTH, _EDGE_WIDTH], dim=-1)
        in_gap, opens, closes, as_first, as_last = parts
        lengths = steps - steps[:, None]
        edges = as_first @ as_last.mT * _EDGE_WIDTH**-0.5 + opens + closes.mT
        edges = edges + self.lengths(mention)[..., lengths.clamp(min=0)]
        return prediction._replace(
            gap_logits=torch.cat([has_gap, in_gap.squeeze(-1)], dim=-1),
            gap_edge_logits=edges.masked_fill((lengths < 0) | ~inside[:, :, None], MASKED_LOGIT),
        )


def _likeliest_ends(prediction: SetPrediction) -> tuple[Tensor, Tensor]:
    left = prediction.left_logits.argmax(-1)
    return left, prediction.right_logits.argmax(-1).maximum(left)


def _gap_logits(prediction: SetPrediction) -> tuple[Tensor, Tensor, Tensor]:
    """For any gap, [B, K, 1], each word, [B, K, J], and each pair of edges, [B, K, J * J]."""
    logits, edges = prediction.gap_logits, prediction.gap_edge_logits
    assert logits is not None and edges is not None
    return logits[..., :1], logits[..., 1:], edges.flatten(2)


def _judge_gold(prediction: SetPrediction, gold: Gold) -> tuple[Tensor, Tensor]:
    """Each query's log-probability of each gold mention's gaps, and where they are out of reach.

    Both are [B, K, G]. If a query has other boundaries, it cannot predict a mention's gaps, and is
    scored only on whether there is a gap.
    """
    has_gap, words, edges = _gap_logits(prediction)
    size = words.shape[2]
    steps = torch.arange(size, device=words.device)
    in_gap = (gold.gaps[..., None] >> steps).bitwise_and(1)
    first, last = in_gap.argmax(-1, keepdim=True), (in_gap * steps).argmax(-1, keepdim=True)
    between = ((steps > first) & (steps < last)).to(words.dtype)
    pairs = (first * size + last).mT.expand(-1, words.shape[1], -1)
    shape = edges.log_softmax(-1).gather(2, pairs)
    shape = shape + logsigmoid(words) @ (between * in_gap).mT
    shape = shape + logsigmoid(-words) @ (between * (1 - in_gap)).mT

    left, right = (end[..., None] for end in _likeliest_ends(prediction))
    elsewhere = (left != gold.left[:, None]) | (right != gold.right[:, None])
    with_gap, is_gapped = logsigmoid(has_gap) + shape.where(~elsewhere, 0), gold.gaps[:, None] > 0
    return torch.where(is_gapped, with_gap, logsigmoid(-has_gap)), is_gapped & elsewhere


def fragment_agreement(prediction: SetPrediction, gold: Gold) -> Tensor:
    """The probability of each gold mention's gaps, [B, K, G], for the matching cost."""
    log_probs, out_of_reach = _judge_gold(prediction, gold)
    return log_probs.exp() * ~out_of_reach


def fragment_loss(prediction: SetPrediction, index: Tensor, gold: Gold) -> Tensor:
    """index: [B, K], of each query's gold mention. Returns [B, K]."""
    return -_judge_gold(prediction, gold)[0].gather(2, index[..., None]).squeeze(-1)


def read_gaps(prediction: SetPrediction, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Each query's gaps, and its confidence that there are some or none. All are [B, K]."""
    has_gap, words, edges = _gap_logits(prediction)
    size = words.shape[2]
    steps = torch.arange(size, device=words.device)
    best = edges.argmax(-1, keepdim=True)
    first, last = best // size, best % size
    in_gap = (steps == first) | (steps == last) | ((steps > first) & (steps < last) & (words > 0))
    # The decoded span may be shorter than the likeliest one, for which the logits were computed.
    inside = steps < (right - left - 1)[..., None]
    gap_prob = (has_gap.sigmoid() * inside[..., :1]).squeeze(-1)
    gaps = (in_gap & inside).long().bitwise_left_shift(steps).sum(-1)
    return gaps * (gap_prob > 0.5), gap_prob.maximum(1 - gap_prob)
