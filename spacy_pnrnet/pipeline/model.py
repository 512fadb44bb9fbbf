"""The Thinc model: Docs in, the network's logits out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, cast

import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor

from ..errors import InputError
from ..network.settings import DataSizes
from ..network.types import NetworkOutput, SetPrediction, TokenInputs, WindowBatch
from ..windows import group_by_length
from .features import read_inputs, vector_width
from .layout import Layout
from .setup_checks import check_can_read_twice, check_listener_heard
from .shim import NetworkShim
from .threads import map_on_cores


@dataclass(frozen=True)
class Scores:
    """The network's output for each batch of windows.

    In training, a list whose logits are leaves of the autograd graph, with a batch's passes side by
    side. In prediction, an iterator that computes a few batches at a time, so that a long text's
    logits are never all in memory.
    """

    layout: Layout
    outputs: Iterable[NetworkOutput]


# One for each of the outputs' `trained_logits`, in order.
Gradients = Sequence[Tensor]
PnRNetModel = Model[list[Doc], Any]  # Scores forward and Gradients back


def create_model(tok2vec: Model | None, shim: NetworkShim) -> PnRNetModel:
    _limit_kernel_caches()
    return Model(
        "pnrnet",
        _forward,
        init=_initialize,
        layers=[] if tok2vec is None else [tok2vec],
        refs={"tok2vec": tok2vec},
        shims=[shim],
        dims={"nO": None},
    )


def get_shim(model: PnRNetModel) -> NetworkShim:
    return cast(NetworkShim, model.shims[0])


def _initialize(model: PnRNetModel, X: list[Doc] | None = None, Y: Any = None) -> None:
    if not X or not model.has_dim("nO"):
        raise InputError("The pnrnet model needs sample Docs and labels. Call `nlp.initialize`.")
    shim = get_shim(model)
    contextual_width = 0
    for tok2vec in model.layers:
        tok2vec.initialize(X=X)
        # A listener chain does not always know its width.
        contextual_width = max(rows.shape[1] for rows in tok2vec.predict(X))
    shim.build(
        DataSizes(
            contextual_width=contextual_width,
            vector_width=vector_width(X[0].vocab) if shim.settings.static_vectors else 0,
            labels=model.get_dim("nO"),
        )
    )


def _limit_kernel_caches() -> None:
    """Keep the process from growing for as long as it trains or tags on a CPU.

    PyTorch's oneDNN keeps a kernel for every shape that it meets, and those fragment the heap.
    It reads these variables at its first use.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def _forward(model: PnRNetModel, docs: list[Doc], is_train: bool) -> tuple[Scores, Callable]:
    shim = get_shim(model)
    device = shim.device
    layout = Layout(docs, shim.settings)
    if not layout.word_count:
        return Scores(layout, []), lambda gradients: []
    passes = shim.settings.training_passes if is_train else 1
    contextual, backprop_contextual = _read_contextual(model, docs, passes, is_train)
    inputs = [read_inputs(layout, arrays, shim.settings, device) for arrays in contextual]
    if not is_train:
        return Scores(layout, _predict(shim, layout, inputs[0])), lambda gradients: []

    outputs = _begin_update(shim, layout, inputs)

    def backprop(gradients: Gradients) -> list[Doc]:
        logits = [tensor for output in outputs for tensor in output.trained_logits()]
        torch.autograd.backward(logits, gradients)
        if backprop_contextual is not None:
            shares = map(partial(_token_gradients, model), inputs, contextual)
            backprop_contextual([rows for share in shares for rows in share])
        return []

    return Scores(layout, [_as_leaves(output) for output in outputs]), backprop


def _read_contextual(
    model: PnRNetModel, docs: list[Doc], passes: int, is_train: bool
) -> tuple[list[Any], Callable | None]:
    """Each pass's arrays from the `tok2vec`, and its callback. All are None if there is none."""
    if not model.layers:
        return [None] * passes, None
    # Looked up at each call, since `replace_listeners` swaps it.
    tok2vec, count = model.layers[0], len(docs)
    if passes == 2:
        check_can_read_twice(tok2vec)
        # spacy-transformers would take one Doc's two appearances for overlapping spans.
        docs = [*docs, *(doc.copy() for doc in docs)]
    # One call on the whole batch, as listeners and mixed precision both require.
    arrays, backprop = tok2vec(docs, is_train)
    check_listener_heard(tok2vec, docs, arrays)
    return [arrays[start : start + count] for start in range(0, len(docs), count)], backprop


def encode_tokens(model: PnRNetModel, layout: Layout) -> Tensor:
    """The token encoder's output, [T, d], for a caller that runs the rest of the network."""
    shim = get_shim(model)
    contextual = model.layers[0].predict(layout.docs) if model.layers else None
    inputs = read_inputs(layout, contextual, shim.settings, shim.device)
    return shim.network.encoder(inputs, _batch_windows(shim, layout))


def _batch_windows(shim: NetworkShim, layout: Layout) -> list[WindowBatch]:
    windows = [window for windows in layout.windows for window in windows]
    groups = group_by_length([window.length for window in windows], shim.batch_tokens)
    return [WindowBatch.of([windows[i] for i in group], shim.device) for group in groups]


@torch.no_grad()
def _predict(shim: NetworkShim, layout: Layout, inputs: TokenInputs) -> Iterator[NetworkOutput]:
    batches = _batch_windows(shim, layout)
    tokens = shim.network.encoder(inputs, batches)
    # Each thread has its own gradient mode.
    score = torch.no_grad()(partial(shim.network, tokens, every_layer=False))
    yield from map_on_cores(score, batches) if tokens.is_cpu else map(score, batches)


def _begin_update(
    shim: NetworkShim, layout: Layout, passes: Sequence[TokenInputs]
) -> list[NetworkOutput]:
    for inputs in passes:
        if inputs.contextual is not None:
            inputs.contextual.requires_grad_()
    batches = _batch_windows(shim, layout)
    network = shim.network.train()
    try:
        encoded = [network.encoder(inputs, batches) for inputs in passes]
        return [network(tokens, batch, every_layer=True) for batch in batches for tokens in encoded]
    finally:
        network.eval()


def _as_leaves(output: NetworkOutput) -> NetworkOutput:
    """Cut the graph at the logits, so that the loss's backward pass stops there."""

    def leaf(logits: Tensor) -> Tensor:
        return logits.detach().requires_grad_()

    layers = [SetPrediction(*map(leaf, layer)) for layer in output.layers]
    return replace(output, span_logits=leaf(output.span_logits), layers=layers)


def _token_gradients(
    model: PnRNetModel, inputs: TokenInputs, contextual: Sequence[Floats2d]
) -> list[Floats2d]:
    """Each Doc's share of the gradient, in the shape that the encoder gave."""
    joined: Any = torch2xp(cast(Any, inputs.contextual).grad, ops=model.ops)
    starts = accumulate(map(len, contextual), initial=0)
    pairs = zip(starts, contextual, strict=False)
    return [joined[start : start + len(rows)].reshape(rows.shape) for start, rows in pairs]
