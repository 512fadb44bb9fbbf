"""A transformer with fewer feed-forward neurons and attention heads, for one kind of text.

On such text, much of what enters a block's last layer is nearly linear in the rest. Those inputs
are removed, and the layer is refitted by least squares to give the outputs that it gave before.
The order is Optimal Brain Surgeon's (Hassibi and Stork 1992), by whole neurons and heads.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..errors import InputError

# A feed-forward block's two layers, in the BERT family and in DistilBERT.
_FEED_FORWARD = (("intermediate.dense", "output.dense"), ("lin1", "lin2"))
# Neurons go a 48th of their block at a time: 32 in the default encoder, which suits int8 kernels.
_STEPS = 48
# Of the inputs' mean square. It keeps the fit stable where a neuron is never active.
_DAMPING = 1e-3


class _Cut(NamedTuple):
    error: float  # the squared error that it adds, for each weight that it saves
    block: "_Block"
    features: Tensor  # [some of the block's F]


class _Block:
    """Layers that each make F features, and the last layer, which reads what became of them."""

    def __init__(self, firsts: list[nn.Linear], last: nn.Linear, attention: Any = None):
        self.firsts, self.last, self.attention = firsts, last, attention
        # Features go in units: a neuron, or a head.
        self.unit = attention.attention_head_size if attention else 1
        self.feature_weights = last.out_features + sum(first.in_features for first in firsts)
        # Over the features and a constant, whose weight is the bias.
        self.products = torch.zeros(last.in_features + 1, last.in_features + 1)
        self.weights = torch.cat([last.weight, last.bias[:, None]], dim=1).double()

    def observe(self, features: Tensor) -> None:
        """features: [wordpieces, F]."""
        rows = nn.functional.pad(features, (0, 1), value=1.0)
        self.products.addmm_(rows.T, rows)

    def plan_cuts(self) -> Iterator[_Cut]:
        """Each assumes those before it, and has no lower an error. They never take everything."""
        weights, inverse = self.weights, torch.linalg.inv(self._moments())
        features = torch.arange(len(inverse))
        step = max(1, self.last.in_features // self.unit // _STEPS)
        error = 0.0
        while len(features) - 1 > step * self.unit:
            units = torch.arange(len(features) - 1).view(-1, self.unit)
            columns = weights.T[units]
            scaled = torch.linalg.solve(inverse[units[:, :, None], units[:, None]], columns)
            errors, cheapest = (columns * scaled).sum((1, 2)).topk(step, largest=False)
            chosen = units[cheapest].flatten()
            error = max(error, float(errors.sum()) / (len(chosen) * self.feature_weights))
            yield _Cut(error, self, features[chosen])
            kept = _all_but(chosen, len(features))
            shift = torch.linalg.solve(inverse[chosen][:, chosen], inverse[chosen][:, kept])
            weights = weights[:, kept] - weights[:, chosen] @ shift
            inverse = inverse[kept][:, kept] - inverse[kept][:, chosen] @ shift
            features = features[kept]

    def remove(self, features: Tensor) -> None:
        """features: [some of the F]."""
        moments = self._moments()
        kept = _all_but(features, len(moments))
        targets = moments[kept] @ self.weights.T
        fitted = torch.linalg.solve(moments[kept][:, kept], targets).T.float()
        width = self.last.in_features = fitted.shape[1] - 1
        self.last.weight = nn.Parameter(fitted[:, :-1].contiguous())
        self.last.bias = nn.Parameter(fitted[:, -1].contiguous())
        for first in self.firsts:
            first.weight = nn.Parameter(first.weight[kept[:-1]])
            first.bias = nn.Parameter(first.bias[kept[:-1]])
            first.out_features = width
        if self.attention:
            self.attention.all_head_size = width
            self.attention.num_attention_heads = width // self.unit

    def _moments(self) -> Tensor:
        moments = self.products.double() / self.products[-1, -1]
        moments.diagonal()[:-1] += _DAMPING * moments.diagonal()[:-1].mean()
        return moments


@torch.no_grad()
def prune(transformer: nn.Module, share: float, read_texts: Callable[[], object]) -> None:
    """Remove this share of the blocks' weights, from wherever they are missed least.

    `read_texts` runs the transformer on typical text, with its `attention_mask` as a keyword.
    """
    blocks = list(_find_blocks(transformer))
    if not blocks:
        raise InputError(
            f"--prune finds nothing that it knows in {type(transformer).__name__}. "
            "It takes BERT, RoBERTa, DistilBERT and their relatives."
        )
    _observe(transformer, blocks, read_texts)
    cuts = [cut for block in blocks for cut in block.plan_cuts()]
    wanted = share * sum(block.last.in_features * block.feature_weights for block in blocks)
    removed: dict[_Block, list[Tensor]] = {}
    for _, block, features in sorted(cuts, key=lambda cut: cut.error):
        if wanted <= 0:
            break
        removed.setdefault(block, []).append(features)
        wanted -= len(features) * block.feature_weights
    for block, parts in removed.items():
        block.remove(torch.cat(parts))


@torch.no_grad()
def can_prune(transformer: nn.Module) -> bool:
    return any(_find_blocks(transformer))


def _find_blocks(transformer: nn.Module) -> Iterator[_Block]:
    modules: dict[str, Any] = dict(transformer.named_modules())
    for name, module in modules.items():
        for first, last in _FEED_FORWARD:
            if name.endswith(first):
                yield _Block([module], modules[name.removesuffix(first) + last])
        # Other kinds of attention keep more for each head, such as position biases.
        if type(module).__name__.removesuffix("SelfAttention") in ("Bert", "Roberta", "XLMRoberta"):
            output = modules[name.removesuffix("self") + "output.dense"]
            yield _Block([module.query, module.key, module.value], output, module)


def _observe(transformer: nn.Module, blocks: list[_Block], read: Callable[[], object]) -> None:
    masks: list[Tensor] = []

    def note_mask(module: nn.Module, arguments: tuple, keywords: dict[str, Tensor]) -> None:
        masks[:] = [keywords["attention_mask"].bool()]

    def note_features(block: _Block, module: nn.Module, arguments: tuple[Tensor]) -> None:
        block.observe(arguments[0][masks[0]])

    with ExitStack() as hooks:
        hooks.enter_context(transformer.register_forward_pre_hook(note_mask, with_kwargs=True))
        for block in blocks:
            hooks.enter_context(block.last.register_forward_pre_hook(partial(note_features, block)))
        read()


def _all_but(indices: Tensor, count: int) -> Tensor:
    """indices: [some of `count`]. Returns [count], False at those."""
    return torch.ones(count, dtype=torch.bool).index_fill(0, indices, False)
