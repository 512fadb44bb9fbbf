"""Word vectors from a transformer that reads one piece at a time.

There is no padding, so a piece's vectors do not depend on what is tagged with it. Int8's scales and
bfloat16's rounding would both make them.
"""

from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.types import Floats2d, Ragged

from .pooling import Pooling


def pool_words(doc: Doc, offsets: Any, states: Any, pooling: Pooling) -> Floats2d:
    """offsets: [wordpieces, 2], states: [wordpieces, width]. Returns [words, width]."""
    rows, lengths = _align(doc, numpy.array(offsets))
    ops = pooling.ops
    return pooling.predict(Ragged(ops.asarray(states[rows]), ops.asarray1i(lengths)))


def _align(doc: Doc, offsets: NDArray[numpy.int64]) -> tuple[NDArray[numpy.int64], Any]:
    """The wordpieces of each word in turn, and how many each has. offsets: [wordpieces, 2].

    As in spacy-transformers, a wordpiece belongs to the words that it overlaps, and one that is
    only a space to the word before it.
    """
    starts, sizes = doc.to_array(["IDX", "LENGTH"]).astype(numpy.int64).T[..., None]
    firsts, stops = offsets.T
    overlaps = (firsts < starts + sizes) & (starts < stops)
    follows = (firsts == starts + sizes) & ~overlaps.any(axis=0)
    belongs = (overlaps | follows) & (firsts < stops)
    return belongs.nonzero()[1], belongs.sum(axis=1)
