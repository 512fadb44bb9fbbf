"""The parts of the two forms of the network. docs/how/paper.md compares them."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from .heads import AnchoredBoundary, CorrectingHeads, FusedBoundary, Heads
from .pyramid import EndpointPyramid, Pyramid
from .refiner import DecoderLayer, PostNormLayer, PreNormLayer


@dataclass(frozen=True, kw_only=True)
class Form:
    shortcut: type[nn.Linear] | None  # a skip connection around the BiLSTM
    pyramid: type[Pyramid]
    decoder_layer: type[DecoderLayer]
    key_projections: Callable[[int], int]  # how many, for a decoder of this depth
    norm: Callable[[int], nn.Module]  # of the queries and tokens that the heads read
    boundary: Callable[[int], nn.Module]
    proposal_heads: type[Heads]  # learned queries have no proposal, and always get `Heads`
    layer_weight: Callable[[int], float]  # of each layer's loss, for a decoder of this depth
    proposes_prefixes: bool  # propose the first L tokens of a mention too long for the pyramid
    reads_across_sentences: bool  # if False, each sentence is a separate text


FORMS = {
    "paper": Form(
        shortcut=None,
        pyramid=Pyramid,
        decoder_layer=PostNormLayer,
        key_projections=lambda depth: depth,
        norm=nn.Identity,
        boundary=FusedBoundary,
        proposal_heads=Heads,
        layer_weight=lambda depth: 1,
        proposes_prefixes=False,
        reads_across_sentences=False,
    ),
    "anchored": Form(
        shortcut=nn.Linear,
        pyramid=EndpointPyramid,
        decoder_layer=PreNormLayer,
        # Projecting the L x N spans is the decoder's main cost, so the layers share it.
        key_projections=lambda depth: 1,
        norm=nn.LayerNorm,
        boundary=AnchoredBoundary,
        proposal_heads=CorrectingHeads,
        layer_weight=lambda depth: 1 / depth,
        proposes_prefixes=True,
        reads_across_sentences=True,
    ),
}
