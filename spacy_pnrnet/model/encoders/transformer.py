"""A Hugging Face transformer as a word encoder."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy
import srsly
import torch
from thinc.api import Model
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...network.transfer import upload
from ..backend import cpu_layers, devices
from .pretrained import Pretrained, pack, unpack
from .word_encoder import PieceBatch, WordEncoder
from .wordpieces import Ints, Wordpiecer

# Every attention kernel except cuDNN's, which gives NaN with roberta-large in bfloat16.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# These accept a prebuilt 4D attention mask. transformers synchronises the device to build one.
_TAKE_READY_MASKS = ("bert", "roberta", "xlm-roberta")


class TransformerEncoder(WordEncoder):
    """It starts empty, and gets its weights from `initialize` or from saved bytes."""

    def __init__(
        self,
        load: Callable[[], Pretrained],
        pooling: Model,
        get_spans: Callable | None,
        *,
        grad_scaler_config: Mapping[str, Any],
        grad_factor: float,
        mixed_precision: bool,
        bfloat16: bool,
    ):
        super().__init__(pooling, get_spans)
        self._load = load
        self.grad_scaler_config = dict(grad_scaler_config)
        if "init_scale" in grad_scaler_config:  # A config may give a whole number.
            self.grad_scaler_config["init_scale"] = float(grad_scaler_config["init_scale"])
        self.grad_factor, self.mixed_precision = grad_factor, mixed_precision
        self.uses_bfloat16 = bfloat16
        self.pretrained: Pretrained | None = None

    def initialize(self) -> None:
        # A saved pipeline has its own weights, and must not need the hub.
        if self.pretrained is None:
            self._set(self._load())

    def _set(self, pretrained: Pretrained) -> None:
        self.pretrained, tokenizer = pretrained, pretrained.tokenizer
        self.transformer, self.origin = pretrained.transformer, pretrained.origin
        self._attention = self.transformer.config._attn_implementation
        self.width = self.transformer.config.hidden_size
        self.wordpiecer = Wordpiecer(tokenizer, tokenizer.model_max_length)
        self.pad_id = tokenizer.pad_token_id or 0
        self._special_ids = numpy.array([*tokenizer.all_special_ids, self.pad_id])
        blank = tokenizer.mask_token_id
        self._mask_id = tokenizer.unk_token_id if blank is None else blank
        if self.settings.freeze_embeddings:
            self.transformer.get_input_embeddings().requires_grad_(False)
        self.set_bfloat16(self.uses_bfloat16)

    def set_bfloat16(self, is_used: bool) -> None:
        self.uses_bfloat16 = is_used
        cpu_layers.use_cpu_layers(self.transformer, infer_in_bfloat16=is_used)

    def autocast_dtype(self, device: torch.device) -> torch.dtype | None:
        return devices.half_precision(device) if self.mixed_precision else None

    def reads_pieces_alone(self, device: torch.device) -> bool:
        return self._is_in_cpu_bfloat16(device)

    def _is_in_cpu_bfloat16(self, device: torch.device) -> bool:
        return self.uses_bfloat16 and device.type == "cpu" and cpu_layers.cpu_has_bfloat16()

    def train(self, mode: bool = True) -> Self:
        if self.pretrained and self._attention == "sdpa":
            # In bfloat16 on a CPU, the fused kernel's backward pass is 2 to 5 times slower.
            is_unfused = mode and self._is_in_cpu_bfloat16(self.transformer.device)
            self.transformer.config._attn_implementation = "eager" if is_unfused else "sdpa"
        return super().train(mode)

    def read(self, batch: PieceBatch, device: torch.device, *, exact: bool) -> Tensor:
        ids = self._hide_some(batch.ids) if self.training else batch.ids
        mask = None if batch.mask is None else self._shape_mask(upload(batch.mask, device))
        dtype = None if exact else self.autocast_dtype(device)
        if self.training and self._is_in_cpu_bfloat16(device):
            dtype = torch.bfloat16  # Autocast rounds the activations too, which saves conversions.
        with (
            torch.set_grad_enabled(self.training and self.grad_factor != 0),
            torch.autocast(device.type, dtype) if dtype else nullcontext(),
            nullcontext() if device.type == "cpu" else sdpa_kernel(_ATTENTION_KERNELS),
        ):
            states = self.transformer(input_ids=upload(ids, device), attention_mask=mask)[0]
        if states.requires_grad and self.grad_factor != 1:
            states.register_hook(lambda gradient: gradient * self.grad_factor)
        return states

    def _shape_mask(self, mask: Tensor) -> Tensor:
        """mask: [B, N]. Returns it in the form that the transformer reads fastest."""
        config = self.transformer.config
        if config.model_type not in _TAKE_READY_MASKS or self._attention != "sdpa":
            return mask.long()
        mask = mask[:, None, None]
        # Unfused attention adds its mask to the logits.
        return mask if config._attn_implementation == "sdpa" else mask.bfloat16().log()

    def _hide_some(self, ids: Ints) -> Ints:
        """ids: [B, N]. Masking makes the network learn from contexts, and not only from words."""
        if not self.masked_share or self._mask_id is None:
            return ids
        chosen = torch.rand(ids.shape).numpy() < self.masked_share
        return numpy.where(chosen & ~numpy.isin(ids, self._special_ids), self._mask_id, ids)

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(pack(self.pretrained) if self.pretrained else {"config": {}})

    def from_bytes(self, data: bytes) -> None:
        if (message := srsly.msgpack_loads(data))["config"]:
            self._set(unpack(message))
