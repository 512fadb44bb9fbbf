"""Pooling for words that have no wordpiece, as a zero-width space or a soft hyphen has none."""

from collections.abc import Callable
from functools import partial
from typing import Any

from thinc.api import Model
from thinc.types import Floats2d, Ragged

Pooling = Model[Ragged, Floats2d]

# These refuse an empty sequence. A mean or a sum gives zeros.
_NEED_A_ROW = ("reduce_max", "reduce_first", "reduce_last")


def allow_empty_words(pooling: Pooling) -> Pooling:
    """The same pooling, with zeros for such words."""
    if pooling.name not in _NEED_A_ROW:
        return pooling
    # It has no weights. As a child layer, it would not fit the structure of saved models.
    return Model(pooling.name, partial(_forward, pooling))


def _forward(pooling: Pooling, model: Pooling, words: Any, is_train: bool) -> tuple[Any, Callable]:
    pooling.ops = model.ops
    filled = words.lengths > 0
    if filled.all():
        return pooling(words, is_train)
    output: Any = model.ops.alloc2f(len(filled), words.dataXd.shape[1])
    if not filled.any():
        return output, lambda gradient: words
    output[filled], backprop = pooling(Ragged(words.dataXd, words.lengths[filled]), is_train)
    return output, lambda gradient: Ragged(backprop(gradient[filled]).dataXd, words.lengths)
