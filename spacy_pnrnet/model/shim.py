"""The network as Thinc holds, trains and saves it."""

from dataclasses import asdict, replace
from typing import Any, Self

import safetensors.torch
import srsly
import torch
from safetensors import SafetensorError
from thinc.api import Optimizer, Shim, get_torch_default_device, torch2xp, xp2torch

from ..errors import InputError
from ..lexicon.lexicon import Lexicon
from ..network.pnrnet import PnRNet
from ..network.settings import DataSizes, NetworkSettings
from .exported import ExportedNetwork
from .optimizer import FusedAdam

FORMAT_VERSION = 3


class NetworkShim(Shim):
    """Starts empty, since the network's sizes come from the data or from saved bytes."""

    def __init__(self, settings: NetworkSettings, *, learn_rate_scale: float, batch_tokens: int):
        super().__init__(None)
        self.settings = settings
        self.learn_rate_scale = learn_rate_scale
        self.batch_tokens = batch_tokens
        self.lexicon: Lexicon | None = None
        self.exported: ExportedNetwork | None = None  # of these weights, by `optimize`
        self.spans_key = "sc"  # the component's, under which a piece carries that lexicon's matches

    @property
    def is_built(self) -> bool:
        return self._model is not None

    @property
    def network(self) -> PnRNet:
        if self._model is None:
            raise InputError(
                "This pnrnet component is untrained. Load a trained pipeline, train one with "
                "`spacy train`, or call `nlp.initialize` with examples and then `nlp.update`."
            )
        return self._model

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def build(self, sizes: DataSizes) -> None:
        # It rests in evaluation mode, so that concurrent predictions never switch modes.
        self._model = PnRNet(self.settings, sizes).to(get_torch_default_device()).eval()

    def grow(self, **sizes: Any) -> None:
        if (wanted := replace(self.network.sizes, **sizes)) != self.network.sizes:
            self.network.grow(wanted)
            self.exported = None

    def configure(self, **changes: Any) -> None:
        """For settings that leave the network's shape as it is."""
        self.settings = replace(self.settings, **changes)
        if self.is_built:
            self.network.settings = self.settings

    def clear(self) -> None:
        self._model = self.exported = None

    def finish_update(self, optimizer: Optimizer) -> None:
        # A classifier that has gained labels cannot use its old moments, so keys hold a size.
        parameters = {
            (self.id, f"{name}:{len(parameter)}"): parameter
            for name, parameter in (self._model.named_parameters() if self.is_built else ())
            if parameter.grad is not None
        }
        if parameters:
            self.exported = None
        # Scaling the gradient instead would do nothing under Adam.
        scale = self.learn_rate_scale
        if parameters and isinstance(optimizer, FusedAdam):
            optimizer.update_all(parameters, lr_scale=scale)
        else:
            for key, parameter in parameters.items():
                weights: Any = torch2xp(parameter.data)
                gradient: Any = torch2xp(parameter.grad)
                weights, _ = optimizer(key, weights, gradient, lr_scale=scale)
                # In place, which keeps cuDNN's LSTM weights in their one block.
                parameter.data.copy_(xp2torch(weights))
        for parameter in parameters.values():
            parameter.grad = None

    def to_device(self, device_type: str, device_id: int) -> None:
        if self.is_built:
            self.network.to("cpu" if device_type == "cpu" else f"cuda:{device_id}")

    def to_bytes(self) -> bytes:
        message: dict[str, Any] = {"format_version": FORMAT_VERSION}
        if self.is_built:
            # Copied, since safetensors refuses tensors that share a block.
            state = {k: v.to("cpu", copy=True) for k, v in self.network.state_dict().items()}
            message["sizes"] = asdict(self.network.sizes)
            message["reads_across_sentences"] = self.settings.reads_across_sentences
            message["safetensors"] = safetensors.torch.save(state)
        if self.lexicon is not None:
            message["lexicon"] = self.lexicon.to_bytes()
        if self.exported is not None:
            message["exported"] = self.exported.saved
        return srsly.msgpack_dumps(message)

    def from_bytes(self, data: bytes) -> Self:
        message = srsly.msgpack_loads(data, use_list=False)
        if message["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"These pnrnet weights have format version {message['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade spacy-pnrnet."
            )
        self.clear()
        self.lexicon = Lexicon().from_bytes(message["lexicon"]) if "lexicon" in message else None
        if "sizes" in message:
            # In version 1, both forms did.
            self.configure(reads_across_sentences=message.get("reads_across_sentences", True))
            self.build(DataSizes(**message["sizes"]))
            try:
                self.network.load_state_dict(safetensors.torch.load(message["safetensors"]))
            except (RuntimeError, SafetensorError) as error:
                self.clear()
                raise InputError(
                    f"The saved pnrnet weights are damaged, or do not fit the settings. {error}"
                ) from None
        if "exported" in message:
            self.exported = ExportedNetwork(**message["exported"])
        return self
