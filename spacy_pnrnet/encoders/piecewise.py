"""An encoder that reads a Doc of any length, in pieces.

spacy-transformers never divides a Doc between forward passes, counts whitespace in its strides,
and drops wordpieces past the model's limit. Given short, clean pieces, it does none of that.
"""

import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from spacy.util import minibatch, registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import require_at_least
from ..tokenizer import compose
from ..windows import cut_pieces, find_words, group_by_length
from .devices import rescale_gradients
from .gemm import use_torch_gemm

Encoder = Model[list[Doc], list[Floats2d]]

_MAX_WORD_CHARACTERS = 64
# Thinc's PyTorch shim switches dropout back on after each call, under any concurrent one.
_encoder_lock = threading.Lock()


def _renew_lock() -> None:
    """A forked process lacks the thread that may have held it."""
    global _encoder_lock
    _encoder_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@dataclass(frozen=True)
class _Settings:
    """Thinc cannot serialize this, so the config's values are never replaced by saved ones."""

    piece_words: int
    max_wordpieces: int
    batch_tokens: int
    freeze_embeddings: bool


class _Piece(NamedTuple):
    doc_index: int
    token_indices: NDArray[numpy.int64]
    words: list[str]
    spaces: list[bool]

    def part(self, start: int, stop: int) -> "_Piece":
        spaces = [*self.spaces[start : stop - 1], False]
        return _Piece(
            self.doc_index, self.token_indices[start:stop], self.words[start:stop], spaces
        )

    @property
    def text(self) -> str:
        pairs = zip(self.words, self.spaces, strict=True)
        return "".join([word + " " if space else word for word, space in pairs])


@registry.architectures("spacy_pnrnet.PiecewiseEncoder.v1")
def build_piecewise_encoder(
    encoder: Model[list[Doc], list[Floats2d]],
    piece_words: int = 96,
    max_wordpieces: int = 512,
    batch_tokens: int = 2048,
    freeze_embeddings: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """Run `encoder` on pieces of each Doc. Returns a row a token, zeros for whitespace."""
    require_at_least(
        1, piece_words=piece_words, max_wordpieces=max_wordpieces, batch_tokens=batch_tokens
    )
    settings = _Settings(piece_words, max_wordpieces, batch_tokens, freeze_embeddings)
    use_torch_gemm(encoder)
    return Model(
        "piecewise_encoder",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": encoder.maybe_get_dim("nO")},
        attrs={"settings": settings},
    )


def _initialize(model: Encoder, X: list[Doc] | None = None, Y: Any = None) -> None:
    # Only widths are inferred, so a long Doc need not be read.
    sample = [Doc(X[0].vocab, words=["sample"])] if X else None
    encoder = model.layers[0].initialize(X=sample)
    width = encoder.predict(sample)[0].shape[1] if sample else encoder.get_dim("nO")
    model.set_dim("nO", width)


def _forward(model: Encoder, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    # All Docs' rows in one array, since on a GPU each indexing is a transfer.
    edges = list(accumulate(map(len, docs), initial=0))
    joined: Any = model.ops.alloc2f(edges[-1], model.get_dim("nO"))
    with _encoder_lock:
        fitted = list(_fit(model, _cut(model, docs)))
    pieces = [piece for piece, _ in fitted]
    settings = model.attrs["settings"]
    if is_train:
        if settings.freeze_embeddings and (node := find_transformer(model)):
            node.transformer.get_input_embeddings().requires_grad_(False)
        # One pass, since a backward pass needs all that its forward pass kept.
        groups = [pieces] if pieces else []
    else:
        on_cpu = model.ops.device_type == "cpu"
        by_length = group_by_length([size for _, size in fitted], settings.batch_tokens, on_cpu)
        groups = [[pieces[i] for i in group] for group in by_length]

    def rows_of(group: list[_Piece]) -> NDArray[numpy.int64]:
        return numpy.concatenate([edges[piece.doc_index] + piece.token_indices for piece in group])

    backprop_encoder = None
    for group in groups:
        scratch = [Doc(docs[0].vocab, words=piece.words, spaces=piece.spaces) for piece in group]
        with _encoder_lock:
            arrays, backprop_encoder = model.layers[0](scratch, is_train)
        joined[rows_of(group)] = model.ops.xp.concatenate(arrays)

    def backprop(gradients: list[Any]) -> list[Doc]:
        if backprop_encoder is not None:
            rows = model.ops.xp.concatenate(gradients)[rows_of(pieces)]
            starts = accumulate((len(piece.words) for piece in pieces), initial=0)
            if node := find_transformer(model):
                rescale_gradients(node)
            backprop_encoder([rows[start:stop] for start, stop in pairwise(starts)])
        return []

    return [joined[start:stop] for start, stop in pairwise(edges)], backprop


def find_transformer(model: Encoder) -> Any:
    """spacy-transformers' layer, or None."""
    return next((node for node in model.walk() if node.name == "transformer"), None)


def _cut(model: Encoder, docs: list[Doc]) -> list[_Piece]:
    pieces = []
    for doc_index, doc in enumerate(docs):
        indices, words = find_words(doc)
        words = [compose(word) for word in words]
        clipped = [word[:_MAX_WORD_CHARACTERS] for word in words]
        # Whether any kind of whitespace separates each word from the next.
        spaces = (doc.to_array("SPACY")[indices] > 0) | (numpy.diff(indices, append=0) > 1)
        whole = _Piece(doc_index, indices, clipped, spaces.tolist())
        cuts = cut_pieces(words, model.attrs["settings"].piece_words)
        pieces += [whole.part(cut.start, cut.stop) for cut in cuts]
    return pieces


def _fit(model: Encoder, pieces: list[_Piece]) -> Iterator[tuple[_Piece, int]]:
    """The pieces, halved until they fit. Each has its size in wordpieces, or else in words."""
    limit = model.attrs["settings"].max_wordpieces
    encoder: Any = model.layers[0]
    if pieces and encoder.name == "onnx_transformer":
        limit = min(limit, encoder.shims[0].max_wordpieces)
        sizes = encoder.shims[0].count_wordpieces([piece.text for piece in pieces])
    elif pieces and (node := find_transformer(model)):
        limit = min(limit, node.tokenizer.model_max_length)
        texts = (piece.text for piece in pieces)
        encoded = (node.tokenizer(batch, verbose=False) for batch in minibatch(texts, 256))
        sizes = [len(ids) for batch in encoded for ids in batch["input_ids"]]
    else:
        yield from ((piece, len(piece.words)) for piece in pieces)
        return
    for piece, size in zip(pieces, sizes, strict=True):
        if size <= limit or len(piece.words) == 1:
            yield piece, size
        else:
            middle = (len(piece.words) + 1) // 2
            yield from _fit(model, [piece.part(0, middle), piece.part(middle, len(piece.words))])
