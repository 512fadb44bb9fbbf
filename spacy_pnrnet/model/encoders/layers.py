"""The registered encoders, as Thinc layers.

pnrnet takes a transformer out of its layer and runs it in one PyTorch module with the network.
Any other component, such as spancat, runs the layer as an ordinary `tok2vec`.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy
import torch
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model, noop, torch2xp
from thinc.types import Floats2d, Ragged

from ...errors import InputError, require_at_least
from ..backend.devices import as_tensor
from ..torch_shim import TorchShim
from ..windows import Words
from .onnx import OnnxEncoder
from .piecewise import make_piecewise_layer
from .pretrained import load_pretrained, load_tokenizer, split_encoder_name
from .transformer import TransformerEncoder
from .word_encoder import PieceSettings, WordEncoder
from .wordpieces import Wordpiecer

Tok2Vec = Model[list[Doc], list[Floats2d]]
_OUR_LAYER = "word_encoder"


@registry.architectures("spacy_pnrnet.Transformer.v1")
def build_transformer(
    name: str,
    pooling: Model[Ragged, Floats2d],
    get_spans: Callable | None = None,
    tokenizer_config: dict | None = None,
    grad_factor: float = 1.0,
    transformer_config: dict | None = None,
    mixed_precision: bool = False,
    grad_scaler_config: dict | None = None,
    bfloat16: bool = False,
    masking: float = 0.0,
) -> Model[list[Doc], list[Floats2d]]:
    """A Hugging Face encoder. `name` may end in a number of layers to keep, as in `name:6`."""
    if not 0 <= masking < 1:
        raise InputError(f"The setting `masking` must be in [0, 1), not {masking}.")
    encoder = TransformerEncoder(
        partial(load_pretrained, name, tokenizer_config or {}, transformer_config or {}),
        pooling,
        get_spans,
        grad_scaler_config=grad_scaler_config or {},
        grad_factor=grad_factor,
        mixed_precision=mixed_precision,
        bfloat16=bfloat16,
    )
    encoder.masked_share = masking
    return _make_layer(encoder)


@registry.architectures("spacy_pnrnet.OnnxTransformer.v1")
def build_onnx_transformer(pooling: Model[Ragged, Floats2d]) -> Model[list[Doc], list[Floats2d]]:
    """For `spacy_pnrnet.PiecewiseEncoder.v1`. Its weights come from `spacy pnrnet optimize`."""
    return _make_layer(OnnxEncoder(pooling))


@registry.architectures("spacy_pnrnet.PiecewiseEncoder.v1")
def build_piecewise_encoder(
    encoder: Model[list[Doc], list[Floats2d]],
    piece_words: int = 96,
    max_wordpieces: int = 512,
    batch_tokens: int = 2048,
    freeze_embeddings: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """Run `encoder` on pieces of each Doc. Returns a row for each token, zeros for whitespace."""
    require_at_least(0, piece_words=piece_words)
    require_at_least(1, max_wordpieces=max_wordpieces, batch_tokens=batch_tokens)
    settings = PieceSettings(piece_words, max_wordpieces, batch_tokens, freeze_embeddings)
    encoder = _from_spacy_transformers(encoder) or encoder
    if (own := unwrap_encoder(encoder)) is None:
        # `piece_words = 0` sizes pieces by wordpieces, which only a transformer has.
        require_at_least(1, piece_words=piece_words)
        return make_piecewise_layer(encoder, settings)
    own.settings = settings
    return Model(_OUR_LAYER, _forward, init=_initialize, layers=[encoder], dims={"nO": None})


@registry.misc("spacy_pnrnet.wordpiece_count.v1")
def make_wordpiece_count(encoder: str) -> Callable[[Example], int]:
    """For a batcher's `get_length`. Pieces of equal word count can differ twofold in wordpieces."""
    return lambda example: _load_wordpiecer(encoder).count(example)


@cache
def _load_wordpiecer(encoder: str) -> Wordpiecer:
    tokenizer = load_tokenizer(split_encoder_name(encoder)[0])
    return Wordpiecer(tokenizer, tokenizer.model_max_length)


def unwrap_encoder(layer: Model) -> WordEncoder | None:
    """The layer's encoder, if it is one of our transformer layers and not chained with others."""
    return find_encoder(layer) if layer._func is _forward else None


def find_encoder(model: Model) -> WordEncoder | None:
    """The first of our transformers anywhere in the model."""
    shim = _find_shim(model)
    return shim and shim.encoder


def list_encoders(pipes: Iterable[Any]) -> list[WordEncoder]:
    return [encoder for pipe in pipes if (encoder := find_encoder(pipe.model))]


def _find_shim(model: Model) -> Any:
    shims = (shim for node in model.walk() for shim in node.shims if isinstance(shim, TorchShim))
    return next((shim for shim in shims if shim.encoder is not None), None)


def _from_spacy_transformers(layer: Model) -> Tok2Vec | None:
    """Our layer with the same settings, if this is spacy-transformers' `Tok2VecTransformer`."""
    names = [node.name for node in layer.walk()]
    if names[2:4] != ["trfs2arrays", "transformer"]:
        return None
    pooler: Any = layer.layers[1]
    node: Any = layer.layers[0].layers[0]
    return build_transformer(
        node.attrs["name"],
        pooler.layers[0],
        node.attrs["get_spans"],
        node._init_tokenizer_config,
        pooler.attrs["grad_factor"],
        node._init_transformer_config,
        node.layers[0].shims[0]._mixed_precision,
    )


class _EncoderShim(TorchShim):
    encoder: WordEncoder

    def to_bytes(self) -> bytes:
        return self.encoder.to_bytes()

    def from_bytes(self, data: bytes) -> Self:
        self.encoder.from_bytes(data)
        self.move_to(self.device)
        return self


def _make_layer(encoder: WordEncoder) -> Tok2Vec:
    # Mimic spacy-transformers' tree of layers, with which other components have been saved: Thinc
    # loads a saved model only into a tree of the same shape. The inner nodes never run.
    def node(*layers: Model, **more: Any) -> Model:
        return Model("unused", noop()._func, layers=layers, dims={"nO": None, "nI": None}, **more)

    layers = [node(node(node(shims=[_EncoderShim(encoder)])), node()), node(node())]
    return Model(_OUR_LAYER, _forward, init=_initialize, layers=layers, dims={"nO": None})


def _initialize(model: Tok2Vec, X: Any = None, Y: Any = None) -> None:
    shim = _find_shim(model)
    shim.encoder.initialize()
    shim.move_to(shim.device)
    model.set_dim("nO", shim.encoder.width)


def _forward(model: Tok2Vec, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shim = _find_shim(model)
    shim.set_mode(is_train)
    words = list(map(Words, docs))
    offsets = [0, *accumulate(map(len, words))]
    with torch.set_grad_enabled(is_train):
        vectors = shim.encoder(shim.encoder.cut(docs, words, None), offsets, shim.device)
    edges = [0, *accumulate(map(len, docs))]
    places = (edge + own.indices for edge, own in zip(edges, words, strict=False))
    rows = numpy.concatenate([numpy.arange(0), *places])
    joined: Any = model.ops.alloc2f(edges[-1], shim.encoder.width)
    joined[rows] = torch2xp(vectors.detach(), ops=model.ops)

    def backprop(gradients: list[Any]) -> list[Doc]:
        if vectors.requires_grad:
            gradient = as_tensor(model.ops.xp.concatenate(gradients)[rows]).to(shim.device)
            shim.backward((vectors * gradient).sum())
        return []

    return [joined[start:stop] for start, stop in pairwise(edges)], backprop
