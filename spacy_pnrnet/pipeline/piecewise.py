"""An encoder that reads a Doc of any length, in pieces.

spacy-transformers never divides a Doc between forward passes, counts whitespace in its strides,
and drops wordpieces past the model's limit. Given short, clean pieces, it does none of that.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..errors import require_at_least
from ..windows import cut_pieces, group_by_length
from .layout import find_words

Encoder = Model[list[Doc], list[Floats2d]]

_MAX_WORD_CHARACTERS = 64
# Thinc's PyTorch shim switches dropout back on after each call, under any concurrent one.
_encoder_lock = threading.Lock()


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
    size: int  # in wordpieces, or in words where the encoder has none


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
    return Model(
        "piecewise_encoder",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": encoder.maybe_get_dim("nO")},
        attrs={"settings": _Settings(piece_words, max_wordpieces, batch_tokens, freeze_embeddings)},
    )


def _initialize(model: Encoder, X: list[Doc] | None = None, Y: Any = None) -> None:
    # Only widths are inferred, so a long Doc need not be read.
    sample = [Doc(X[0].vocab, words=["sample"])] if X else None
    encoder = model.layers[0].initialize(X=sample)
    width = encoder.predict(sample)[0].shape[1] if sample else encoder.get_dim("nO")
    model.set_dim("nO", width)


def _forward(model: Encoder, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    outputs: list[Any] = [model.ops.alloc2f(len(doc), model.get_dim("nO")) for doc in docs]
    with _encoder_lock:
        pieces = list(_cut(model, docs))
    if is_train:
        if model.attrs["settings"].freeze_embeddings and (node := _find_transformer(model)):
            node.transformer.get_input_embeddings().requires_grad_(False)
        # One pass: with mixed precision, a second backward pass would unscale the first's
        # gradients again.
        groups = [pieces] if pieces else []
    else:
        sizes = [piece.size for piece in pieces]
        budget = model.attrs["settings"].batch_tokens
        groups = [[pieces[i] for i in group] for group in group_by_length(sizes, budget)]

    backprop_encoder = None
    for group in groups:
        scratch = [_scratch_doc(docs[piece.doc_index], piece.token_indices) for piece in group]
        with _encoder_lock:
            arrays, backprop_encoder = model.layers[0](scratch, is_train)
        for piece, rows in zip(group, arrays, strict=True):
            outputs[piece.doc_index][piece.token_indices] = rows

    def backprop(gradients: list[Any]) -> list[Doc]:
        if backprop_encoder is not None:
            backprop_encoder([gradients[piece.doc_index][piece.token_indices] for piece in pieces])
        return []

    return outputs, backprop


def _find_transformer(model: Encoder) -> Any:
    """spacy-transformers' layer, or None."""
    return next((node for node in model.walk() if node.name == "transformer"), None)


def _cut(model: Encoder, docs: list[Doc]) -> Iterator[_Piece]:
    limits = model.attrs["settings"]
    tokenizer = getattr(_find_transformer(model), "tokenizer", None)

    def fit(doc_index: int, indices: NDArray[numpy.int64]) -> Iterator[_Piece]:
        if tokenizer is None:
            yield _Piece(doc_index, indices, len(indices))
            return
        words, spaces = _clean_words(docs[doc_index], indices)
        text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
        size = len(tokenizer(text, verbose=False)["input_ids"])
        if size <= min(limits.max_wordpieces, tokenizer.model_max_length) or len(indices) == 1:
            yield _Piece(doc_index, indices, size)
        else:
            for half in numpy.array_split(indices, 2):
                yield from fit(doc_index, half)

    for doc_index, doc in enumerate(docs):
        indices, words = find_words(doc)
        for cut in cut_pieces(words, limits.piece_words):
            yield from fit(doc_index, indices[cut.start : cut.stop])


def _clean_words(doc: Doc, indices: NDArray[numpy.int64]) -> tuple[list[str], list[bool]]:
    """The words, clipped, and whether any kind of whitespace separates each from the next."""
    tokens = [doc[i] for i in indices.tolist()]
    gaps = (numpy.diff(indices) > 1).tolist()
    spaces = [gap or bool(token.whitespace_) for token, gap in zip(tokens, gaps, strict=False)]
    return [token.text[:_MAX_WORD_CHARACTERS] for token in tokens], [*spaces, False]


def _scratch_doc(doc: Doc, indices: NDArray[numpy.int64]) -> Doc:
    words, spaces = _clean_words(doc, indices)
    return Doc(doc.vocab, words=words, spaces=spaces)
