"""A transformer's pass is done again in float32 when half precision overflows."""

from typing import Any
from weakref import WeakSet

import torch
from thinc.api import Model

from .piecewise import find_transformer

_guarded: WeakSet[torch.nn.Module] = WeakSet()


def guard_against_overflow(encoder: Model) -> None:
    """Call this before each use, since loading replaces the transformer."""
    node = find_transformer(encoder)
    if node and (transformer := node.transformer) is not None and transformer not in _guarded:
        transformer.register_forward_hook(_redo_in_float32, with_kwargs=True)
        _guarded.add(transformer)


def _redo_in_float32(transformer: Any, arguments: Any, keywords: Any, output: Any) -> Any:
    device = transformer.device.type
    if not torch.is_autocast_enabled(device) or output.last_hidden_state.isfinite().all():
        return output
    with torch.autocast(device, enabled=False):
        return transformer.forward(*arguments, **keywords)
