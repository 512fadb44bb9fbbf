"""A pretrained transformer, whole or as its lowest layers: `name` or `name:6`.

A sentence encoder's upper layers serve whole texts, so the lower half of a deep one can know more
about words than the whole of a shallow one, at the same cost.
"""

import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d, Ragged

from ..errors import InputError
from .piecewise import find_transformer


def split_encoder_name(name: str) -> tuple[str, int | None]:
    """The hub name or folder, and how many layers to keep: None for all."""
    parts = re.fullmatch(r"(.+):([0-9]+)", name)
    return (parts[1], int(parts[2])) if parts and not Path(name).is_dir() else (name, None)


@registry.architectures("spacy_pnrnet.Transformer.v1")
def build_transformer(
    name: str,
    get_spans: Callable,
    tokenizer_config: dict,
    pooling: Model[Ragged, Floats2d],
    grad_factor: float = 1.0,
    transformer_config: dict | None = None,
    mixed_precision: bool = False,
    grad_scaler_config: dict | None = None,
) -> Model[list[Doc], list[Floats2d]]:
    """spacy-transformers' `Tok2VecTransformer.v3`, whose `name` may end in a number of layers."""
    source, layers = split_encoder_name(name)
    depth = {} if layers is None else {"num_hidden_layers": layers}
    model = registry.architectures.get("spacy-transformers.Tok2VecTransformer.v3")(
        name=source,
        get_spans=get_spans,
        tokenizer_config=tokenizer_config,
        pooling=pooling,
        grad_factor=grad_factor,
        transformer_config={**(transformer_config or {}), **depth},
        mixed_precision=mixed_precision,
        grad_scaler_config=grad_scaler_config or {},
    )
    if layers is not None:
        node = find_transformer(model)
        node.init = partial(_load_lowest_layers, node.init, layers)
    return model


def _load_lowest_layers(load: Callable, layers: int, node: Any, **samples: Any) -> None:
    # A saved pipeline has its own weights, and must not need the hub.
    if node.attrs["has_transformer"]:
        return
    from transformers import AutoConfig

    source = node.attrs["name"]
    depth = AutoConfig.from_pretrained(source).num_hidden_layers
    # transformers would fill extra layers with random weights.
    if not 1 <= layers <= depth:
        raise InputError(f"The encoder {source}:{layers} must keep from 1 to {depth} layers.")
    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_not_about_unused_weights)
    try:
        load(node, **samples)
    finally:
        logger.removeFilter(_is_not_about_unused_weights)
    # ModernBERT lists each layer's kind, and a saved list of the wrong length does not load.
    if kinds := getattr(node.transformer.config, "layer_types", None):
        node.transformer.config.layer_types = kinds[:layers]


def _is_not_about_unused_weights(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    return "UNEXPECTED" not in message or "MISSING" in message
