"""Where Thinc would lose track of a GPU's memory or gradients."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from thinc.api import Ops, get_current_ops, set_current_ops


@contextmanager
def using_ops(ops: Ops, card: int | None = None) -> Iterator[None]:
    """A new thread starts on the CPU's, for which CuPy's allocator would hand out host memory."""
    if ops.device_type == (before := get_current_ops()).device_type:
        yield
        return
    set_current_ops(ops)
    try:
        # CuPy and PyTorch share the thread's current card.
        with nullcontext() if card is None else torch.cuda.device(card):
            yield
    finally:
        set_current_ops(before)


def rescale_gradients(transformer: Any) -> None:
    """Before a backward pass. After it Thinc unscales all gradients, the earlier passes' too."""
    shim = transformer.layers[0].shims[0]
    if (scaler := shim._grad_scaler)._enabled:
        parameters = shim._model.parameters()
        scaler.scale([each.grad for each in parameters if each.grad is not None], inplace=True)
