"""The Thinc model: Docs in, the network's logits out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast

import srsly
import torch
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor

from ..errors import InputError
from ..network.settings import DataSizes
from ..network.types import NetworkOutput, TokenInputs, WindowBatch
from ..util.threads import map_on_cores, use_one_thread_after_fork
from .backend.kernels import limit_kernel_cache
from .inputs.features import read_inputs, vector_width
from .inputs.layout import Layout
from .inputs.match_marks import drop_matches, place_matches
from .shim import NetworkShim
from .tok2vec import run_tok2vec
from .windows import Words, group_by_length

# Takes the loss, or None to learn nothing from the batch.
Backprop = Callable[[Tensor | None], list[Doc]]


@dataclass(frozen=True)
class ModelOutput:
    """The network's output for each batch of windows.

    In training it is a list, with a batch's passes side by side. In prediction it is an iterator
    that computes a few batches at a time, so that a long text's logits are never all in memory.
    """

    layout: Layout
    outputs: Iterable[NetworkOutput]
    inputs: TokenInputs | None = None  # in prediction, for an exported network to read instead


class PnRNetModel(Model[list[Doc], Any]):
    """An embedded transformer is in the shim. Any other `tok2vec` is the model's one layer."""

    def __init__(self, tok2vec: Model | None, shim: NetworkShim):
        limit_kernel_cache()
        use_one_thread_after_fork()
        super().__init__(
            "pnrnet",
            _forward,
            init=_initialize,
            layers=[] if tok2vec is None else [tok2vec],
            refs={"tok2vec": tok2vec},
            shims=[shim],
            dims={"nO": None},
        )

    def from_dict(self, msg: dict) -> Self:
        """Up to format 3, the transformer was saved in a shim of its own, in child layers."""
        children = [data for node in msg.get("shims", ())[1:] for data in node]
        if get_shim(self).encoder is not None and children:
            own = srsly.msgpack_loads(msg["shims"][0][0]) | {"encoder": children[0]}
            msg = {part: values[:1] for part, values in msg.items()}
            msg["nodes"][0]["refs"], msg["shims"] = {}, [[srsly.msgpack_dumps(own)]]
        self._dims["nO"] = None  # Thinc refuses to load another number of labels over this one.
        super().from_dict(msg)
        return self


def get_shim(model: Model) -> NetworkShim:
    return cast(NetworkShim, model.shims[0])


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    if not X or not model.has_dim("nO"):
        raise InputError("The pnrnet model needs sample Docs and labels. Call `nlp.initialize`.")
    shim = get_shim(model)
    contextual_width = 0
    if shim.encoder is not None:
        shim.encoder.initialize()
        contextual_width = shim.encoder.width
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


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[ModelOutput, Backprop]:
    return run(model, prepare(model, docs), is_train)


def prepare(model: Model, docs: Sequence[Doc], words: Sequence[Words] | None = None) -> Layout:
    """The host's share of the forward pass, which can overlap with the device's work."""
    shim = get_shim(model)
    return Layout(docs, shim.network.settings, shim.encoder, words)


def run(
    model: Model, layout: Layout, is_train: bool, *, exact: bool = False
) -> tuple[ModelOutput, Backprop]:
    """The device's share of the forward pass. `exact` switches off mixed precision."""
    # A spawned process gets its model by pickle.
    limit_kernel_cache()
    if not layout.word_count:
        return ModelOutput(layout, []), lambda loss: []
    shim = get_shim(model)
    passes, backprop_tok2vec = read_passes(model, layout, is_train, exact=exact)
    if not is_train:
        return ModelOutput(layout, _predict(shim, layout, passes[0]), passes[0]), lambda loss: []

    network, batches = shim.network, batch_windows(shim, layout)
    encoded = [(network.encoder(inputs, batches), inputs.span_matches) for inputs in passes]
    outputs = [
        network(tokens, batch, matches, every_layer=True)
        for batch in batches
        for tokens, matches in encoded
    ]

    def backprop(loss: Tensor | None) -> list[Doc]:
        if loss is not None:
            shim.backward(loss)
        backprop_tok2vec()
        return []

    return ModelOutput(layout, outputs), backprop


def read_passes(
    model: Model, layout: Layout, is_train: bool, *, exact: bool = False
) -> tuple[list[TokenInputs], Callable[[], None]]:
    """The network's inputs for each pass, and a callback to give a Thinc layer its gradient."""
    shim = get_shim(model)
    shim.set_mode(is_train)
    count, words = shim.settings.training_passes if is_train else 1, layout.word_count
    vectors, backprop = None, lambda: None
    if shim.encoder is not None:  # All passes in one call.
        offsets = [n * words + start for n in range(count) for start in layout.offsets[:-1]]
        options = {"batch_share": shim.batch_share, "exact": exact}
        vectors = shim.encoder(
            layout.pieces * count, [*offsets, count * words], shim.device, **options
        )
    elif model.layers:
        vectors, backprop = run_tok2vec(model, shim, layout, count, is_train)
    matches = kept = place_matches(layout, shim, is_train)
    passes = []
    for contextual in [None] * count if vectors is None else vectors.chunk(count):
        if is_train and matches is not None:
            kept = drop_matches(matches, shim.settings.match_dropout)
        passes.append(read_inputs(layout, contextual, kept, shim))
    return passes, backprop


def batch_windows(shim: NetworkShim, layout: Layout) -> list[WindowBatch]:
    windows, budget = layout.all_windows, int(shim.batch_share * shim.batch_tokens)
    groups = group_by_length([each.length for each in windows], budget, shim.device.type == "cpu")
    return WindowBatch.of_each([[windows[i] for i in group] for group in groups], shim.device)


@torch.inference_mode()
def _predict(shim: NetworkShim, layout: Layout, inputs: TokenInputs) -> Iterator[NetworkOutput]:
    batches = batch_windows(shim, layout)
    tokens = shim.network.encoder(inputs, batches)
    # Each thread has its own gradient mode.
    score = partial(shim.network, tokens, span_matches=inputs.span_matches, every_layer=False)
    yield from (map_on_cores if tokens.is_cpu else map)(torch.inference_mode()(score), batches)
