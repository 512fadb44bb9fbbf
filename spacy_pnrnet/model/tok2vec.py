"""Word vectors from a Thinc layer in the `tok2vec` slot: spaCy's CNN, or a listener."""

import os
import threading
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy
from spacy.tokens import Doc
from thinc.api import Model, get_array_module, torch2xp
from torch import Tensor

from ..errors import InputError
from .backend.devices import as_tensor, using_ops
from .inputs.layout import Layout
from .shim import NetworkShim

# Thinc's PyTorch shim switches dropout back on after each call, even while another is running.
_lock = threading.Lock()


def _renew_lock() -> None:
    """The thread that held the lock does not exist after a fork, and could never release it."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def run_tok2vec(
    model: Model, shim: NetworkShim, layout: Layout, passes: int, is_train: bool
) -> tuple[Tensor, Callable[[], None]]:
    """Returns vectors, [passes x T, width], and a callback that backpropagates their gradient."""
    # Looked up at each call, since `replace_listeners` swaps it.
    tok2vec = model.layers[0]
    if not listens(tok2vec):
        docs = layout.docs if shim.settings.reads_across_sentences else list(layout.window_docs())
        # Copies, since spacy-transformers would treat a repeated Doc as overlapping spans.
        docs = [*docs, *(doc.copy() for doc in docs if passes == 2)]
    elif passes == 1:  # A listener identifies its batch by the original Docs.
        docs = list(layout.given)
    else:
        raise InputError(
            "pnrnet has `consistency_weight` above 0, which runs its encoder twice, but it listens "
            "to a shared one. Give it an encoder of its own, or set `consistency_weight = 0`."
        )
    with _lock, using_ops(model.ops, shim.device):
        arrays, backprop_layer = tok2vec(docs, is_train)
        _require_upstream_has_run(tok2vec, docs, arrays)
        # A listener gives an empty Doc an array of width 0.
        filled = [array for array in arrays if len(array)]
        joined = filled[0] if len(filled) == 1 else get_array_module(filled[0]).concatenate(filled)
        shape = joined.shape
        starts = accumulate(map(len, layout.docs * passes), initial=0)
        pairs = zip(starts, layout.token_indices * passes, strict=False)
        rows = numpy.concatenate([start + indices for start, indices in pairs])
        vectors = as_tensor(joined[rows]).to(shim.device)

    def backprop() -> None:
        # Run even with no gradient: a shared encoder updates only after all listeners backprop.
        gradient: Any = model.ops.alloc2f(*shape)
        if vectors.grad is not None:
            gradient[rows] = torch2xp(vectors.grad, ops=model.ops)
        pairs = zip(accumulate(map(len, arrays), initial=0), arrays, strict=False)
        backprop_layer([gradient[at : at + len(own)].reshape(own.shape) for at, own in pairs])

    return vectors.requires_grad_(is_train), backprop


def _require_upstream_has_run(tok2vec: Model, docs: Sequence[Doc], arrays: Sequence[Any]) -> None:
    """A listener returns zeros when the component that it listens to has not run."""
    if not listens(tok2vec):
        return
    for doc, rows in zip(docs, arrays, strict=True):
        has_run = doc.tensor.size or (doc.has_extension("trf_data") and doc._.trf_data is not None)
        if not has_run and doc.text.strip() and not rows.any():
            raise InputError(
                "pnrnet listens to an encoder that has not run. Keep the `transformer` or "
                "`tok2vec` component enabled and before pnrnet. If it is frozen in training, list "
                "it in `training.annotating_components` too."
            )


def listens(model: Model) -> bool:
    # Runs at every call, so skip a piecewise encoder: it makes new Docs, and cannot listen.
    if model.name == "piecewise_encoder":
        return False
    return hasattr(model, "upstream_name") or any(map(listens, model.layers))
