"""Equations 5 to 8: the transformer decoder over the proposals."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

from .settings import NetworkSettings

Block = Callable[[Tensor], Tensor]


class Slots(NamedTuple):
    """The queries, or the spans that they attend to."""

    content: Tensor  # [B, X, d]
    positions: Tensor | None  # [B, X, d]: added to queries and keys, but never to values
    mask: Tensor  # [B, X]

    def placed(self) -> Tensor:
        return self.content if self.positions is None else self.content + self.positions

    def project(self, memory: nn.Linear) -> Tensor:
        """Returns [B, X, 2d], keys then values."""
        if self.positions is None:
            return memory(self.content)
        inputs = self.placed(), self.content
        return torch.cat(
            list(map(linear, inputs, memory.weight.chunk(2), memory.bias.chunk(2))), -1
        )


class Attention(nn.Module):
    """Multi-head attention over keys and values that are already projected."""

    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, queries: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """queries: [B, K, d], memory: [B, X, 2d], keys then values, mask: [B, X]."""
        keys, values = map(self._by_head, memory.chunk(2, dim=-1))
        probes = self._by_head(self.query(queries))
        mixed = scaled_dot_product_attention(probes, keys, values, mask[:, None, None])
        return self.output(mixed.transpose(1, 2).flatten(2))

    def weights(self, queries: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """The attention weights of `forward` for the same arguments. Returns [B, heads, K, X]."""
        keys, probes = self._by_head(memory.chunk(2, dim=-1)[0]), self._by_head(self.query(queries))
        logits = probes @ keys.transpose(2, 3) * keys.shape[-1] ** -0.5
        return logits.masked_fill(~mask[:, None, None], -torch.inf).softmax(-1)

    def _by_head(self, states: Tensor) -> Tensor:
        """states: [B, X, d]. Returns [B, heads, X, d / heads]."""
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class DecoderLayer(nn.Module, ABC):
    """Self-attention, cross-attention and a feed-forward block, each with a residual and norm."""

    def __init__(self, settings: NetworkSettings):
        super().__init__()
        width, hidden = settings.width, settings.feed_forward_width
        self.self_memory = nn.Linear(width, 2 * width)
        self.self_attention = Attention(width, settings.attention_heads)
        self.cross_attention = Attention(width, settings.attention_heads)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, queries: Slots, memory: Tensor, key_mask: Tensor) -> Slots:
        """memory: [B, keys, 2d], key_mask: [B, keys]."""

        def among_queries(states: Tensor) -> Tensor:
            own = queries._replace(content=states)
            return self.self_attention(own.placed(), own.project(self.self_memory), own.mask)

        def over_keys(states: Tensor) -> Tensor:
            return self.cross_attention(queries._replace(content=states).placed(), memory, key_mask)

        states = queries.content
        blocks: list[Block] = [among_queries, over_keys, self.feed_forward]
        for block, norm in zip(blocks, self.norms, strict=True):
            states = self.add_block(states, block, norm)
        return queries._replace(content=states)

    @abstractmethod
    def add_block(self, queries: Tensor, block: Block, norm: Block) -> Tensor:
        """queries: [B, K, d]. Returns [B, K, d]."""


class PostNormLayer(DecoderLayer):
    def add_block(self, queries: Tensor, block: Block, norm: Block) -> Tensor:
        """queries: [B, K, d]."""
        return norm(queries + self.dropout(block(queries)))


class PreNormLayer(DecoderLayer):
    def add_block(self, queries: Tensor, block: Block, norm: Block) -> Tensor:
        """queries: [B, K, d]."""
        return queries + self.dropout(block(norm(queries)))


class Refiner(nn.Module):
    """The decoder. `memories` has a key-value projection for each layer, or one that all share."""

    def __init__(
        self, layers: Iterable[DecoderLayer], memories: Iterable[nn.Linear], norm: nn.Module
    ):
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.memories = nn.ModuleList(memories)
        self.norm = norm

    def forward(self, queries: Slots, keys: Slots) -> list[Tensor]:
        """Returns the queries' content after each layer, [B, K, d]."""
        states = []
        memories = cycle(keys.project(cast(nn.Linear, memory)) for memory in self.memories)
        for layer, memory in zip(self.layers, memories, strict=False):
            queries = layer(queries, memory, keys.mask)
            states.append(self.norm(queries.content))
        return states
