"""The Thinc shim that holds, trains and saves the network and its embedded transformer."""

from dataclasses import asdict, replace
from typing import Any, Self

import safetensors.torch
import srsly
from safetensors import SafetensorError

from ..errors import InputError
from ..lexicon.lexicon import Lexicon
from ..network.pnrnet import PnRNet
from ..network.settings import DataSizes, NetworkSettings
from .backend.cpu_layers import use_cpu_layers
from .encoders.pretrained import dump_weights
from .encoders.word_encoder import WordEncoder
from .exported import ExportedNetwork
from .torch_shim import TorchShim

FORMAT_VERSION = 4


class NetworkShim(TorchShim):
    """Starts with no network, since its sizes come from the data or from saved bytes."""

    def __init__(
        self,
        settings: NetworkSettings,
        encoder: WordEncoder | None,
        *,
        learn_rate_scale: float,
        batch_tokens: int,
    ):
        super().__init__(encoder, learn_rate_scale)
        self.settings = settings
        self.batch_tokens = batch_tokens
        # Both are lowered when memory runs out.
        self.batch_share = 1.0  # of the configured batch sizes
        self.most_words: int | None = None  # the limit for one forward pass in training
        self.lexicon: Lexicon | None = None
        self.exported: ExportedNetwork | None = None  # the ONNX export, made by `optimize`
        self.spans_key = "sc"  # the component's; training pieces store lexicon matches under it

    @property
    def is_built(self) -> bool:
        return "network" in self._model

    @property
    def network(self) -> PnRNet:
        if not self.is_built:
            raise InputError(
                "This pnrnet component is untrained. Load a trained pipeline, train one with "
                "`spacy train`, or call `nlp.initialize` with examples and then `nlp.update`."
            )
        return self._model["network"]

    def build(self, sizes: DataSizes, weights: bytes | None = None) -> None:
        network = PnRNet(self.settings, sizes)
        if weights is not None:
            network.load_state_dict(safetensors.torch.load(weights))
        self._set_network(network)

    def _set_network(self, network: PnRNet) -> None:
        use_cpu_layers(network, train_in_bfloat16=bool(self.encoder and self.encoder.uses_bfloat16))
        self._model["network"] = network
        self.move_to(self.device)

    def grow(self, **sizes: Any) -> None:
        if (wanted := replace(self.network.sizes, **sizes)) != self.network.sizes:
            self.network.grow(wanted)
            self.exported = None
            self._set_network(self.network)

    def replace_encoder(self, encoder: WordEncoder) -> None:
        self.encoder = self._model["encoder"] = encoder
        self.move_to(self.device)

    def configure(self, **changes: Any) -> None:
        """For settings that leave the network's shape as it is."""
        self.settings = replace(self.settings, **changes)
        if self.is_built:
            self.network.settings = self.settings

    def clear(self) -> None:
        self.exported = None
        if self.is_built:
            del self._model["network"]

    def before_step(self) -> None:
        super().before_step()
        self.exported = None

    def to_bytes(self) -> bytes:
        message: dict[str, Any] = {"format_version": FORMAT_VERSION}
        if self.is_built:
            message["sizes"] = asdict(self.network.sizes)
            message["reads_across_sentences"] = self.settings.reads_across_sentences
            message["safetensors"] = dump_weights(self.network)
        if self.encoder is not None:
            message["encoder"] = self.encoder.to_bytes()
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
        if ("encoder" in message) != (self.encoder is not None):
            raise ValueError("only one of the saved model and the config has a transformer")
        if self.encoder is not None:
            self.encoder.from_bytes(message["encoder"])
        self.lexicon = Lexicon().from_bytes(message["lexicon"]) if "lexicon" in message else None
        if "sizes" in message:
            # Format version 1 lacks this key: both forms then read across sentences.
            self.configure(reads_across_sentences=message.get("reads_across_sentences", True))
            try:
                self.build(DataSizes(**message["sizes"]), message["safetensors"])
            except (RuntimeError, SafetensorError) as error:
                raise InputError(
                    f"The saved pnrnet weights are damaged, or do not fit the settings. {error}"
                ) from None
        if "exported" in message:
            self.exported = ExportedNetwork(**message["exported"])
        return self
