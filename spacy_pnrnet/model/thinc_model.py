"""The Thinc model: Docs in, the network's logits out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, cast

import torch
from spacy.tokens import Doc
from spacy.util import logger
from thinc.api import Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor

from ..encoders.devices import using_ops
from ..encoders.overflow import guard_against_overflow
from ..errors import InputError
from ..network.decode import Mentions
from ..network.settings import DataSizes
from ..network.types import NetworkOutput, SetPrediction, TokenInputs, WindowBatch
from ..threads import map_on_cores, use_one_thread_after_fork
from ..windows import group_by_length
from .features import read_inputs, vector_width
from .kernels import limit_kernel_cache
from .layout import Layout
from .listeners import check_can_read_twice, check_listener_heard, listens
from .match_marks import drop_matches, place_matches
from .shim import NetworkShim


@dataclass(frozen=True)
class Scores:
    """The network's output for each batch of windows.

    In training, a list whose logits are leaves of the autograd graph, with a batch's passes side by
    side. In prediction, an iterator that computes a few batches at a time, so that a long text's
    logits are never all in memory.
    """

    layout: Layout
    outputs: Iterable[NetworkOutput]
    # In an optimized pipeline, a faster way to the last stage's mentions, given a threshold.
    decode: Callable[[float], Mentions] | None = None


# One for each of the outputs' `trained_logits`, in order.
Gradients = Sequence[Tensor]
PnRNetModel = Model[list[Doc], Any]  # Scores forward and Gradients back


def create_model(tok2vec: Model | None, shim: NetworkShim) -> PnRNetModel:
    limit_kernel_cache()
    use_one_thread_after_fork()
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


def _forward(model: PnRNetModel, docs: list[Doc], is_train: bool) -> tuple[Scores, Callable]:
    # A spawned process gets its model by pickle.
    limit_kernel_cache()
    device = get_shim(model).device
    with using_ops(model.ops, device.index if device.type == "cuda" else None):
        return _read(model, docs, is_train)


def _read(model: PnRNetModel, docs: list[Doc], is_train: bool) -> tuple[Scores, Callable]:
    shim = get_shim(model)
    layout = Layout(docs, shim.network.settings)
    if not layout.word_count:
        return Scores(layout, []), lambda gradients: []
    passes = shim.settings.training_passes if is_train else 1
    contextual, backprop_contextual = _read_contextual(model, docs, layout, passes, is_train)
    inputs = list(_read_passes(layout, contextual, shim, is_train))
    if not all(map(_is_finite, inputs)):
        if not is_train:
            raise InputError(
                "pnrnet's encoder gave numbers that are not finite. If it is a shared transformer, "
                "set its `mixed_precision` to false. Otherwise its weights are damaged."
            )
        logger.warning("pnrnet skips a batch, since its encoder gave numbers that are not finite.")
        return Scores(layout, []), partial(_skip_update, model, contextual[0], backprop_contextual)
    if not is_train:
        decode = None
        if shim.exported and shim.exported.fits(shim.network) and shim.device.type == "cpu":
            decode = partial(shim.exported.decode, shim.network, inputs[0], layout.all_windows)
        return Scores(layout, _predict(shim, layout, inputs[0]), decode), lambda gradients: []

    outputs = _begin_update(shim, layout, inputs)

    def backprop(gradients: Gradients) -> list[Doc]:
        logits = [tensor for output in outputs for tensor in output.trained_logits()]
        torch.autograd.backward(logits, gradients)
        if backprop_contextual is not None:
            shares = map(partial(_token_gradients, model), inputs, contextual)
            backprop_contextual([rows for share in shares for rows in share])
        return []

    return Scores(layout, [_as_leaves(output) for output in outputs]), backprop


def _read_passes(
    layout: Layout, contextual: Sequence[Any], shim: NetworkShim, is_train: bool
) -> Iterator[TokenInputs]:
    matches = kept = place_matches(layout, shim, is_train)
    for arrays in contextual:
        if is_train and matches is not None:
            kept = drop_matches(matches, shim.settings.match_dropout)
        yield read_inputs(layout, arrays, kept, shim)


def _is_finite(inputs: TokenInputs) -> bool:
    return inputs.contextual is None or bool(inputs.contextual.sum().isfinite())


def _skip_update(
    model: PnRNetModel, contextual: Sequence[Floats2d], backprop: Any, gradients: Gradients
) -> list[Doc]:
    # A shared encoder waits for all its listeners, and its gradient scaler then drops the step.
    if listens(model.layers[0]):
        backprop([model.ops.alloc2f(*rows.shape) for rows in contextual])
    return []


def _read_contextual(
    model: PnRNetModel, docs: list[Doc], layout: Layout, passes: int, is_train: bool
) -> tuple[list[Any], Callable | None]:
    """Each pass's arrays from the `tok2vec`, and its callback. All are None if there is none."""
    if not model.layers:
        return [None] * passes, None
    # Looked up at each call, since `replace_listeners` swaps it.
    tok2vec = model.layers[0]
    # A listener knows its batch by the Docs as they were given.
    if not listens(tok2vec):
        is_whole = get_shim(model).settings.reads_across_sentences
        docs = layout.docs if is_whole else list(layout.window_docs())
    count = len(docs)
    guard_against_overflow(tok2vec)
    if passes == 2:
        check_can_read_twice(tok2vec)
        # spacy-transformers would take one Doc's two appearances for overlapping spans.
        docs = [*docs, *(doc.copy() for doc in docs)]
    # One call on the whole batch, as listeners and mixed precision both require.
    arrays, backprop = tok2vec(docs, is_train)
    check_listener_heard(tok2vec, docs, arrays)
    return [arrays[start : start + count] for start in range(0, len(docs), count)], backprop


def encode_tokens(
    model: PnRNetModel, docs: list[Doc], layout: Layout
) -> tuple[Tensor, TokenInputs]:
    """The token encoder's output, [T, d], and inputs, for a caller that runs the rest."""
    shim = get_shim(model)
    contextual, _ = _read_contextual(model, docs, layout, passes=1, is_train=False)
    (inputs,) = _read_passes(layout, contextual, shim, is_train=False)
    return shim.network.encoder(inputs, _batch_windows(shim, layout)), inputs


def _batch_windows(shim: NetworkShim, layout: Layout) -> list[WindowBatch]:
    windows = layout.all_windows
    lengths, device = [window.length for window in windows], shim.device
    groups = group_by_length(lengths, shim.batch_tokens, device.type == "cpu")
    return WindowBatch.of_each([[windows[i] for i in group] for group in groups], device)


@torch.inference_mode()
def _predict(shim: NetworkShim, layout: Layout, inputs: TokenInputs) -> Iterator[NetworkOutput]:
    batches = _batch_windows(shim, layout)
    tokens = shim.network.encoder(inputs, batches)
    # Each thread has its own gradient mode.
    run = partial(shim.network, tokens, span_matches=inputs.span_matches, every_layer=False)
    score = torch.inference_mode()(run)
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
        encoded = [(network.encoder(inputs, batches), inputs.span_matches) for inputs in passes]
        return [
            network(tokens, batch, matches, every_layer=True)
            for batch in batches
            for tokens, matches in encoded
        ]
    finally:
        network.eval()


def _as_leaves(output: NetworkOutput) -> NetworkOutput:
    """Cut the graph at the logits, so that the loss's backward pass stops there."""

    def leaf(logits: Tensor | None) -> Any:
        return None if logits is None else logits.detach().requires_grad_()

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
