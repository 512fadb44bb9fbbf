"""A Thinc `tok2vec`, such as spaCy's CNN, that reads a Doc of any length in pieces."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model, NumpyOps
from thinc.types import Floats2d

from ..windows import Words, group_by_length, join_windows
from .word_encoder import PieceSettings
from .wordpieces import MAX_WORD_CHARACTERS, Ints


class TorchGemmOps(NumpyOps):
    """Thinc's BLIS has one thread, and on AMD processors a kernel that is four times slower.

    NumPy's BLAS would bring threads that fight PyTorch's.
    """

    def gemm(
        self, x: Any, y: Any, *, out: Any = None, trans1: bool = False, trans2: bool = False
    ) -> Any:
        """x: [M, K], y: [K, N], after any transposing. Returns [M, N]."""
        # PyTorch shares only memory that it could write to.
        left, right = (torch.from_numpy(self.xp.require(a, requirements="CW")) for a in (x, y))
        into = None if out is None else torch.from_numpy(out)
        return torch.mm(left.T if trans1 else left, right.T if trans2 else right, out=into).numpy()


def make_piecewise_layer(encoder: Model, settings: PieceSettings) -> Model:
    for node in encoder.walk():
        if node.param_names and type(node.ops) is NumpyOps:  # GPU and Apple ops stay.
            node.ops = TorchGemmOps()
    return Model(
        "piecewise_encoder",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": encoder.maybe_get_dim("nO")},
        attrs={"settings": settings},
    )


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    # Only widths are inferred, so a long Doc need not be read.
    sample = [Doc(X[0].vocab, words=["sample"])] if X else None
    encoder = model.layers[0].initialize(X=sample)
    width = encoder.predict(sample)[0].shape[1] if sample else encoder.get_dim("nO")
    model.set_dim("nO", width)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    # All Docs' rows in one array, since on a GPU each indexing is a transfer.
    edges = list(accumulate(map(len, docs), initial=0))
    joined: Any = model.ops.alloc2f(edges[-1], model.get_dim("nO"))
    settings, pieces, rows = model.attrs["settings"], [], []
    for doc, edge in zip(docs, edges, strict=False):
        for piece, indices in _cut(doc, settings.piece_words):
            pieces.append(piece)
            rows.append(edge + indices)
    if is_train:  # One batch: backprop keeps all activations, so splitting would save no memory.
        groups = [list(range(len(pieces)))] if pieces else []
    else:
        on_cpu = model.ops.device_type == "cpu"
        groups = group_by_length(list(map(len, pieces)), settings.batch_tokens, on_cpu)

    for group in groups:
        arrays, backprop_encoder = model.layers[0]([pieces[i] for i in group], is_train)
        joined[numpy.concatenate([rows[i] for i in group])] = model.ops.xp.concatenate(arrays)

    def backprop(gradients: list[Any]) -> list[Doc]:
        if pieces:
            used = model.ops.xp.concatenate(gradients)[numpy.concatenate(rows)]
            starts = accumulate(map(len, pieces), initial=0)
            backprop_encoder([used[start:stop] for start, stop in pairwise(starts)])
        return []

    return [joined[start:stop] for start, stop in pairwise(edges)], backprop


def _cut(doc: Doc, piece_words: int) -> list[tuple[Doc, Ints]]:
    """Each piece as a Doc of its words, and the indices of their tokens in `doc`."""
    words, pieces = Words(doc), []
    for cut in join_windows(words.windows(), piece_words):
        texts = [text[:MAX_WORD_CHARACTERS] for text in words.texts[cut.start : cut.stop]]
        spaces = [*words.spaces[cut.start : cut.stop - 1].tolist(), False]
        pieces.append((Doc(doc.vocab, texts, spaces), words.indices[cut.start : cut.stop]))
    return pieces
