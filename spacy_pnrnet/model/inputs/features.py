"""The network's inputs, read from Docs."""

from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.attrs import SHAPE
from spacy.vocab import Vocab
from thinc.api import get_array_module
from torch import Tensor

from ...errors import InputError
from ...network.transfer import upload
from ...network.types import TokenInputs
from ..backend.devices import as_tensor
from ..shim import NetworkShim
from .layout import Layout
from .line_breaks import find_line_edges
from .match_marks import Placed, mark_matches

_MAX_SPELLING_BYTES = 32


def read_inputs(
    layout: Layout, contextual: Tensor | None, matches: Placed | None, shim: NetworkShim
) -> TokenInputs:
    """contextual: [T, width]. The layout must hold a word."""
    settings, sizes = shim.settings, shim.network.sizes
    arrays: dict[str, NDArray] = {}
    if settings.pos_width:
        arrays["pos_hashes"] = _pos_hashes(layout).view(numpy.int64)
    if settings.shape_width:
        arrays["shape_hashes"] = _attribute(layout, SHAPE).view(numpy.int64)
    if settings.char_width:
        arrays["spelling_ids"], arrays["spellings"] = _spellings(layout)
    if sizes.line_breaks:
        edges = map(find_line_edges, layout.given, layout.token_indices)
        arrays["line_edges"] = numpy.concatenate(list(edges), dtype=numpy.float32)
    if matches is not None:
        shape = layout.word_count, len(sizes.match_labels), settings.pyramid_depth
        arrays["word_matches"], arrays["span_matches"] = mark_matches(matches, *shape)
    inputs = {name: upload(array, shim.device) for name, array in arrays.items()}
    if settings.static_vectors:
        inputs["vectors"] = _static_vectors(layout).to(shim.device)
    return TokenInputs(count=layout.word_count, contextual=contextual, **inputs)


def vector_width(vocab: Vocab) -> int:
    if not vocab.vectors.size:
        raise InputError(
            "pnrnet has `static_vectors = true`, but the pipeline has no word vectors. Build them "
            "with `spacy init vectors` and name their folder in `paths.vectors`, or set "
            "`static_vectors = false`."
        )
    return vocab.vectors.shape[1]


def _attribute(layout: Layout, name: int | str) -> NDArray[numpy.uint64]:
    pairs = zip(layout.docs, layout.token_indices, strict=True)
    return numpy.concatenate([doc.to_array(name)[words] for doc, words in pairs])


def _static_vectors(layout: Layout) -> Tensor:
    vocab = layout.docs[0].vocab
    vector_width(vocab)
    vectors: Any = vocab.vectors
    keys = _attribute(layout, vectors.attr)
    if vectors.mode == "floret":
        return as_tensor(vectors.get_batch(keys))
    xp = get_array_module(vectors.data)
    rows = vectors.find(keys=keys)
    # Tables such as GloVe's hold lower case only.
    rows = xp.where(rows >= 0, rows, vectors.find(keys=_attribute(layout, "LOWER")))
    return as_tensor(vectors.data[rows] * (rows >= 0)[:, None])


def _pos_hashes(layout: Layout) -> NDArray[numpy.uint64]:
    tags = _attribute(layout, "TAG")
    hashes = numpy.where(tags > 0, tags, _attribute(layout, "POS"))
    if not hashes.all():
        raise InputError(
            "pnrnet has `pos_width` above 0, but a Doc has tokens with no part of speech "
            "(`token.tag` or `token.pos`). Put a trained tagger before pnrnet and, for training, "
            "list it in `training.annotating_components`; or set `pos_width = 0`."
        )
    return hashes


def _spellings(layout: Layout) -> tuple[NDArray, NDArray]:
    keys, ids = numpy.unique(_attribute(layout, "ORTH"), return_inverse=True)
    strings = layout.docs[0].vocab.strings
    words = [strings[key].encode()[:_MAX_SPELLING_BYTES] for key in keys.tolist()]
    spellings = numpy.zeros((len(words), max(map(len, words))), dtype=numpy.int16)
    for row, word in zip(spellings, words, strict=True):
        row[: len(word)] = [byte + 1 for byte in word]
    return ids, spellings
