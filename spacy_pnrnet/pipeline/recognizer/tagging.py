"""Inference on groups of Docs, overlapping the work of the CPU and the GPU."""

from collections.abc import Iterable, Iterator

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model

from ...errors import InputError
from ...model.backend.devices import is_out_of_memory
from ...model.inputs.layout import Layout
from ...model.thinc_model import get_shim, prepare, run
from ...network.decode import DecodedSpans, decode

# Below this share of the configured sizes, every batch is a single piece or window.
_SMALLEST_BATCH_SHARE = 2**-10


def find_mentions(
    model: Model, groups: Iterable[list[Doc]], *, refined: bool
) -> Iterator[tuple[Layout, DecodedSpans]]:
    """Each group's layout, and each query's predicted span, as NumPy arrays.

    While a GPU works on one group, the CPU annotates the previous one and prepares the next.
    """
    running = None
    for docs in groups:
        layout = prepare(model, docs)
        done = running and _finish(model, *running, refined)
        running = layout, _start(model, layout, refined)
        if done:
            yield done
    if running:
        yield _finish(model, *running, refined)


@torch.inference_mode()
def _start(model: Model, layout: Layout, refined: bool, exact: bool = False) -> DecodedSpans:
    """Queue the device's work, without waiting for it."""
    shim = get_shim(model)
    while True:
        try:
            scores, _ = run(model, layout, is_train=False, exact=exact)
            if refined and scores.decode:
                return scores.decode()
            stages = (
                (output, stage)
                for output in scores.outputs
                if (stage := output.layers[-1] if refined and output.layers else output.proposals)
            )
            return decode(stages, max_length=shim.settings.longest_mention)
        except RuntimeError as error:
            if not is_out_of_memory(error) or shim.batch_share <= _SMALLEST_BATCH_SHARE:
                raise
            shim.batch_share /= 2


def _finish(
    model: Model, layout: Layout, found: DecodedSpans, refined: bool
) -> tuple[Layout, DecodedSpans]:
    found = found.to_numpy()
    if numpy.isnan(found.scores).any() and get_shim(model).uses_mixed_precision:
        found = _start(model, layout, refined, exact=True).to_numpy()
    if numpy.isnan(found.scores).any():
        raise InputError(
            "pnrnet's scores are not finite numbers. If its encoder is a shared transformer, set "
            "that one's `mixed_precision` to false. Otherwise the weights are damaged."
        )
    return layout, found
