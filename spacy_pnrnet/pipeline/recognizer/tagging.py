"""Inference on groups of Docs, overlapping the work of the CPU and the GPU."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor

from ...errors import InputError
from ...model.backend.devices import is_out_of_memory
from ...model.inputs.layout import Layout
from ...model.thinc_model import get_shim, prepare, run
from ...model.windows import group_in_order
from ...network.decode import DecodedSpans, Stage, decode
from ...network.transfer import download
from ...network.types import NetworkOutput
from ...network.word_scores import add_word_scores

# Docs are tagged together up to about this many tokens, whatever `batch_size` is.
_TOKENS_AT_ONCE = 16_384
# Below this share of the configured sizes, every batch is a single piece or window.
_SMALLEST_BATCH_SHARE = 2**-10


class Found(NamedTuple):
    layout: Layout
    spans: DecodedSpans  # each query's prediction
    word_scores: Any  # [T, labels], or None if they were not asked for


def find_mentions(
    model: Model, docs: Iterable[Iterable[Doc]], *, refined: bool = True, scores_words: bool = False
) -> Iterator[Found]:
    """Takes batches of Docs, and yields NumPy arrays for each group that is tagged at once.

    While a GPU works on one group, the CPU annotates the previous one and prepares the next.
    """
    start = partial(_start, model, refined=refined, scores_words=scores_words)

    def finish(found: Found) -> Found:
        spans = found.spans.to_numpy()
        if numpy.isnan(spans.scores).any() and get_shim(model).uses_mixed_precision:
            spans = (found := start(found.layout, exact=True)).spans.to_numpy()
        if numpy.isnan(spans.scores).any():
            raise InputError(
                "pnrnet's scores are not finite numbers. If its encoder is a shared transformer, "
                "set that one's `mixed_precision` to false. Otherwise the weights are damaged."
            )
        return Found(
            found.layout, spans, download([found.word_scores])[0] if scores_words else None
        )

    running = None
    for group in (group for batch in docs for group in group_in_order(batch, _TOKENS_AT_ONCE)):
        layout = prepare(model, group)
        done = running and finish(running)
        running = start(layout)
        if done:
            yield done
    if running:
        yield finish(running)


@torch.inference_mode()
def _start(
    model: Model, layout: Layout, *, refined: bool, scores_words: bool, exact: bool = False
) -> Found:
    """Queue the device's work, without waiting for it."""
    shim = get_shim(model)
    network, exported = shim.network, shim.exported if shim.device.type == "cpu" else None
    size = layout.word_count, network.sizes.labels
    while True:
        try:
            words = torch.zeros(size, device=shim.device) if scores_words else None
            scores, _ = run(model, layout, is_train=False, exact=exact)
            if refined and scores.inputs and exported and exported.fits(network, scores_words):
                spans = exported.decode(network, scores.inputs, layout.all_windows, words)
            else:
                stages = _choose_stages(scores.outputs, refined, words)
                spans = decode(stages, max_length=shim.settings.longest_mention)
            return Found(layout, spans, words)
        except RuntimeError as error:
            if not is_out_of_memory(error) or shim.batch_share <= _SMALLEST_BATCH_SHARE:
                raise
            shim.batch_share /= 2


def _choose_stages(
    outputs: Iterable[NetworkOutput], refined: bool, words: Tensor | None
) -> Iterator[Stage]:
    """Also adds each output's word scores to words: [T, labels], before that output is freed."""
    for output in outputs:
        if words is not None:
            add_word_scores(words, output)
        if stage := output.layers[-1] if refined and output.layers else output.proposals:
            yield output, stage
