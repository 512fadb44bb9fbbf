"""Equations 5 to 8: the transformer decoder over the proposals."""

from torch import Tensor, nn

from .settings import NetworkSettings


class DecoderLayer(nn.TransformerDecoderLayer):
    """Self-attention, cross-attention and a feed-forward block, each with a residual and a norm.

    The norm follows each block in the paper's form, and precedes it in the anchored form.
    """

    def __init__(self, settings: NetworkSettings):
        super().__init__(
            settings.width,
            settings.attention_heads,
            settings.feed_forward_width,
            settings.dropout,
            batch_first=True,
            norm_first=settings.anchored,
        )
        # Dropping attention weights would rule out the fused kernel on a CPU.
        self.self_attn.dropout = self.multihead_attn.dropout = 0.0


class Refiner(nn.Module):
    def __init__(self, settings: NetworkSettings):
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.decoder_depth))
        self.norm = nn.LayerNorm(settings.width) if settings.anchored else nn.Identity()

    def forward(
        self, queries: Tensor, query_mask: Tensor, keys: Tensor, key_mask: Tensor
    ) -> list[Tensor]:
        """queries: [B, K, d], query_mask: [B, K], keys: [B, keys, d], key_mask: [B, keys].

        Returns the queries after each layer.
        """
        states = []
        for layer in self.layers:
            queries = layer(
                queries, keys, tgt_key_padding_mask=~query_mask, memory_key_padding_mask=~key_mask
            )
            states.append(self.norm(queries))
        return states
