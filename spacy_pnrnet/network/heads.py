"""Equations 9 to 11: each refined query's class and boundaries."""

import torch
from torch import Tensor, nn

from .attribute_head import AttributeHead
from .fragments import FragmentHead
from .proposer import add_classes
from .types import MASKED_LOGIT, Proposals, SetPrediction, WindowBatch

_StartingPoint = tuple[Tensor | int, Tensor | None, Tensor | None]


class FusedBoundary(nn.Module):
    """As in the paper: an MLP over [query; token], for every pair."""

    def __init__(self, width: int):
        super().__init__()
        # The two halves of one Linear(2d, d), so that the pairs are never concatenated.
        self.query = nn.Linear(width, width)
        self.token = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, 1, bias=False)

    def forward(self, queries: Tensor, tokens: Tensor, anchors: Tensor | None) -> Tensor:
        """queries: [B, K, d], tokens: [B, X, d], anchors: unused. Returns [B, K, X]."""
        # tanh(x) = 2 sigmoid(2x) - 1, and PyTorch's sigmoid is several times faster on a CPU.
        hidden = (2 * self.query(queries))[:, :, None] + (2 * self.token(tokens))[:, None]
        return 2 * self.output(hidden.sigmoid_()).squeeze(-1) - self.output.weight.sum()


class AnchoredBoundary(nn.Module):
    """query . token, plus a bias that the query predicts for each distance from its anchor.

    The anchor is the proposal's own boundary, and the bias starts out favouring it.
    """

    # Each bucket's shortest distance from the anchor, on either side. Distance 0 has its own.
    DISTANCES = (1, 2, 3, 4, 5, 7, 9, 13, 17, 25, 33, 49)
    distances: Tensor

    def __init__(self, width: int):
        super().__init__()
        side = len(self.DISTANCES)
        self.query = nn.Linear(width, width)
        self.token = nn.Linear(width, width, bias=False)
        self.offsets = nn.Linear(width, 2 * side + 1)
        self.register_buffer("distances", torch.tensor(self.DISTANCES), persistent=False)
        with torch.no_grad():
            self.offsets.weight.zero_()
            self.offsets.bias.copy_(-0.4 * torch.arange(-side, side + 1).abs())
            self.offsets.bias[side] = 4.0

    def forward(self, queries: Tensor, tokens: Tensor, anchors: Tensor | None) -> Tensor:
        """queries: [B, K, d], tokens: [B, X, d], anchors: [B, K]. Returns [B, K, X]."""
        # Projecting the K queries by both matrices is cheaper than projecting the X tokens.
        probes = self.query(queries) @ self.token.weight
        logits = probes @ tokens.transpose(1, 2) * queries.shape[-1] ** -0.5
        if anchors is None:
            return logits
        return logits + self.offsets(queries).gather(2, self._buckets(anchors, tokens.shape[1]))

    def _buckets(self, anchors: Tensor, size: int) -> Tensor:
        """anchors: [B, K]. Returns [B, K, size], the bucket of each token's distance from each."""
        offsets = torch.arange(1 - size, size, device=anchors.device)
        buckets = offsets.sign() * (offsets.abs()[:, None] >= self.distances).sum(1)
        places = torch.arange(size, device=anchors.device)
        by_anchor = (buckets + len(self.DISTANCES))[places + (size - 1 - places[:, None])]
        # Only a masked query's anchor can lie past the end.
        return nn.functional.embedding(anchors.clamp(max=by_anchor.shape[0] - 1), by_anchor)


class Heads(nn.Module):
    """Shared by all decoder layers."""

    def __init__(self, left: nn.Module, right: nn.Module, norm: nn.Module, classifier: nn.Linear):
        super().__init__()
        self.left = left
        self.right = right
        self.token_norm = norm
        self.classifier = classifier
        self.fragments: FragmentHead | None = None
        self.attributes: AttributeHead | None = None

    def add_classes(self, count: int) -> None:
        add_classes(self.classifier, count)

    def starting_point(self, proposals: Proposals | None) -> _StartingPoint:
        """The class logits to add to, and the two boundaries' anchors."""
        return 0, None, None

    def forward(
        self, states: list[Tensor], tokens: Tensor, batch: WindowBatch, proposals: Proposals | None
    ) -> list[SetPrediction]:
        """states: [B, K, d] for each layer to predict from, tokens: [B, R, d]."""
        tokens = self.token_norm(tokens)
        starts = tokens[:, : batch.mask.shape[1]]
        prior, left, right = self.starting_point(proposals)
        outside, beyond_reach = ~batch.mask[:, None], ~batch.reach_mask[:, None]
        layers = []
        for queries in states:
            layer = SetPrediction(
                self.classifier(queries) + prior,
                self.left(queries, starts, left).masked_fill(outside, MASKED_LOGIT),
                self.right(queries, tokens, right).masked_fill(beyond_reach, MASKED_LOGIT),
            )
            if self.fragments is not None:
                layer = self.fragments(queries, tokens, layer)
            if self.attributes is not None:
                layer = layer._replace(attribute_logits=self.attributes(queries))
            layers.append(layer)
        return layers


class CorrectingHeads(Heads):
    """Heads that predict a correction to each proposal, and initially leave it unchanged."""

    def __init__(self, left: nn.Module, right: nn.Module, norm: nn.Module, classifier: nn.Linear):
        super().__init__(left, right, norm, classifier)
        nn.init.zeros_(classifier.weight)
        nn.init.zeros_(classifier.bias)

    def add_classes(self, count: int) -> None:
        add_classes(self.classifier, count, is_correction=True)

    def starting_point(self, proposals: Proposals | None) -> _StartingPoint:
        return proposals or super().starting_point(proposals)
