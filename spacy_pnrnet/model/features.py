"""The network's inputs, read from Docs."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from spacy.vocab import Vocab
from thinc.api import get_array_module, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..errors import InputError
from ..network.types import TokenInputs
from .layout import Layout
from .line_breaks import find_line_edges
from .match_marks import Placed, mark_matches
from .shim import NetworkShim

_MAX_SPELLING_BYTES = 32


def read_inputs(
    layout: Layout, contextual: Sequence[Floats2d] | None, matches: Placed | None, shim: NetworkShim
) -> TokenInputs:
    """`contextual` has a row for every token, in order. The layout must hold a word."""
    settings, device = shim.settings, shim.device
    inputs: dict[str, Tensor] = {}
    if contextual is not None:
        inputs["contextual"], inputs["contextual_rows"] = _contextual(layout, contextual)
    if settings.static_vectors:
        inputs["vectors"] = _static_vectors(layout)
    if settings.pos_width:
        inputs["pos_hashes"] = _pos_hashes(layout)
    if settings.shape_width:
        inputs["shape_hashes"] = _as_tensor(_attribute(layout, "SHAPE"))
    if settings.char_width:
        inputs["spelling_ids"], inputs["spellings"] = _spellings(layout)
    if shim.network.sizes.line_breaks:
        edges = map(find_line_edges, layout.given, layout.token_indices)
        inputs["line_edges"] = torch.from_numpy(numpy.concatenate(list(edges))).float()
    if matches is not None:
        labels = len(shim.network.sizes.match_labels)
        marks = mark_matches(matches, layout.word_count, labels, settings.pyramid_depth)
        inputs["word_matches"], inputs["span_matches"] = marks
    on_device = {name: tensor.to(device) for name, tensor in inputs.items()}
    return TokenInputs(count=layout.word_count, **on_device)


def vector_width(vocab: Vocab) -> int:
    if not vocab.vectors.size:
        raise InputError(
            "pnrnet has `static_vectors = true`, but the pipeline has no word vectors. Build them "
            "with `spacy init vectors` and name their folder in `paths.vectors`, or set "
            "`static_vectors = false`."
        )
    return vocab.vectors.shape[1]


def _contextual(layout: Layout, arrays: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """Every token's row, end to end, and which of them are words'."""
    starts = accumulate(map(len, layout.docs), initial=0)
    rows = [start + words for start, words in zip(starts, layout.token_indices, strict=False)]
    # A listener gives an empty Doc an array of width 0.
    filled = [array for array in arrays if len(array)]
    joined = filled[0] if len(filled) == 1 else get_array_module(filled[0]).concatenate(filled)
    return xp2torch(joined), torch.from_numpy(numpy.concatenate(rows))


def _attribute(layout: Layout, name: int | str) -> NDArray[numpy.uint64]:
    pairs = zip(layout.docs, layout.token_indices, strict=True)
    return numpy.concatenate([doc.to_array(name)[words] for doc, words in pairs])


def _as_tensor(hashes: NDArray[numpy.uint64]) -> Tensor:
    return torch.from_numpy(hashes.view(numpy.int64))


def _static_vectors(layout: Layout) -> Tensor:
    vocab = layout.docs[0].vocab
    vector_width(vocab)
    vectors: Any = vocab.vectors
    keys = _attribute(layout, vectors.attr)
    if vectors.mode == "floret":
        return xp2torch(vectors.get_batch(keys))
    xp = get_array_module(vectors.data)
    rows = vectors.find(keys=keys)
    # Tables such as GloVe's hold lower case only.
    rows = xp.where(rows >= 0, rows, vectors.find(keys=_attribute(layout, "LOWER")))
    return xp2torch(vectors.data[rows] * (rows >= 0)[:, None])


def _pos_hashes(layout: Layout) -> Tensor:
    tags = _attribute(layout, "TAG")
    hashes = numpy.where(tags > 0, tags, _attribute(layout, "POS"))
    if not hashes.all():
        raise InputError(
            "pnrnet has `pos_width` above 0, but a Doc has tokens with no part of speech "
            "(`token.tag` or `token.pos`). Put a trained tagger before pnrnet and, for training, "
            "list it in `training.annotating_components`; or set `pos_width = 0`."
        )
    return _as_tensor(hashes)


def _spellings(layout: Layout) -> tuple[Tensor, Tensor]:
    keys, ids = numpy.unique(_attribute(layout, "ORTH"), return_inverse=True)
    strings = layout.docs[0].vocab.strings
    words = [strings[key].encode()[:_MAX_SPELLING_BYTES] for key in keys.tolist()]
    spellings = numpy.zeros((len(words), max(map(len, words))), dtype=numpy.int16)
    for row, word in zip(spellings, words, strict=True):
        row[: len(word)] = [byte + 1 for byte in word]
    return torch.from_numpy(ids), torch.from_numpy(spellings)
