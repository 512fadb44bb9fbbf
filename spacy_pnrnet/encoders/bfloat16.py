"""A transformer's linear layers in bfloat16, on a CPU that has instructions for it.

Autocast would also take attention, whose backward pass is slower in bfloat16, and would convert
every weight at every call.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d
from torch import Tensor, nn

from ..threads import map_on_cores
from .piecewise import find_transformer
from .pooling import Pooling
from .unbatched import pool_words

# Each layer's diagonal when it was converted, and its weight in bfloat16.
_converted: WeakKeyDictionary[nn.Linear, tuple[Tensor, Tensor]] = WeakKeyDictionary()


@cache
def cpu_has_bfloat16() -> bool:
    """Processors with AMX have these instructions too."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class BFloat16Forward:
    """Takes the place of the forward function of spacy-transformers' `Tok2VecTransformer`."""

    in_float32: Callable
    pooling: Pooling

    def __call__(self, model: Model, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
        node = find_transformer(model)
        if not (node.transformer.device.type == "cpu" and cpu_has_bfloat16() and docs):
            return self.in_float32(model, docs, is_train)
        with _linear_layers_in_bfloat16(node.transformer):
            # Only a fast tokenizer tells where its wordpieces are.
            if is_train or not node.tokenizer.is_fast:
                return self.in_float32(model, docs, is_train)
            return self._predict(node, docs), lambda gradients: []

    def _predict(self, node: Any, docs: list[Doc]) -> list[Floats2d]:
        transformer, limit = node.transformer, node.tokenizer.model_max_length
        # Thinc's shim leaves it in training mode, and switches to that when it needs to.
        if transformer.training:
            transformer.eval()
        texts = [doc.text for doc in docs]
        encoded = node.tokenizer(texts, return_offsets_mapping=True, verbose=False)

        @torch.no_grad()
        def encode(index: int) -> Floats2d:
            ids, offsets = (encoded[key][index][:limit] for key in ("input_ids", "offset_mapping"))
            states = transformer(input_ids=torch.tensor([ids])).last_hidden_state[0]
            return pool_words(docs[index], offsets, states.numpy(), self.pooling)

        return list(map_on_cores(encode, range(len(docs))))


def use_float32(model: Model) -> None:
    """In all of the model's transformers, whatever their config says."""
    for node in model.walk():
        if isinstance(node._func, BFloat16Forward):
            node._func = node._func.in_float32


@contextmanager
def _linear_layers_in_bfloat16(module: nn.Module) -> Iterator[None]:
    """Weights, gradients and all that lies between the layers stay in float32."""
    layers = [layer for layer in module.modules() if type(layer) is nn.Linear]
    for layer in layers:
        vars(layer)["forward"] = partial(_multiply, layer)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def _multiply(layer: nn.Linear, states: Tensor) -> Tensor:
    """states: [..., in]. Returns [..., out]."""
    weight = layer.weight.bfloat16() if torch.is_grad_enabled() else _resting_weight(layer)
    product = nn.functional.linear(states.bfloat16(), weight).float()
    return product if layer.bias is None else product.add_(layer.bias)


def _resting_weight(layer: nn.Linear) -> Tensor:
    # Thinc updates weights through NumPy, so PyTorch's version counter does not tell.
    diagonal = layer.weight.diagonal()
    if layer not in _converted or not torch.equal(_converted[layer][0], diagonal):
        _converted[layer] = diagonal.clone(), layer.weight.bfloat16()
    return _converted[layer][1]
