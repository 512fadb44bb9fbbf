"""A Thinc shim for a PyTorch module, with one backward pass and one optimizer step for it all."""

from functools import cached_property
from typing import Any

import torch
from thinc.api import Optimizer, Shim
from torch import Tensor, nn
from torch.amp import GradScaler

from .backend.devices import default_device
from .backend.optimizer import Group, step
from .encoders.word_encoder import WordEncoder


class TorchShim(Shim):
    """Its module has an `encoder`, a `network`, or both."""

    def __init__(self, encoder: WordEncoder | None, learn_rate_scale: float = 1.0):
        super().__init__(nn.ModuleDict({} if encoder is None else {"encoder": encoder}))
        self.encoder = encoder
        self.learn_rate_scale = learn_rate_scale  # of the network
        self.move_to(default_device())

    def move_to(self, device: torch.device) -> None:
        """Also call this after parameters have been added or replaced."""
        is_cpu_only = self.encoder is not None and self.encoder.is_cpu_only
        self.device = torch.device("cpu") if is_cpu_only else device
        self._model.to(self.device).eval()
        self._is_training = False
        for name in ("_groups", "_scaler"):
            vars(self).pop(name, None)

    def to_device(self, device_type: str, device_id: int) -> None:
        self.move_to(torch.device("cpu" if device_type == "cpu" else f"cuda:{device_id}"))

    def set_mode(self, is_train: bool) -> None:
        """The mode is not restored after a call, so concurrent predictions never see dropout on."""
        if is_train != self._is_training:
            self._model.train(is_train)
            self._is_training = is_train

    @property
    def uses_mixed_precision(self) -> bool:
        return self.encoder is not None and self.encoder.autocast_dtype(self.device) is not None

    @cached_property
    def _groups(self) -> list[Group]:
        # Sorted, since a checkpoint's order must not depend on when each head was added.
        scales = {"encoder": 1.0, "network": self.learn_rate_scale}
        parts = self._model.items()
        return [(dict(sorted(part.named_parameters(name))), scales[name]) for name, part in parts]

    @cached_property
    def _scaler(self) -> GradScaler:
        """Only float16 needs its gradients scaled."""
        if self.encoder is None or self.encoder.autocast_dtype(self.device) != torch.float16:
            return GradScaler("cpu", enabled=False)
        return GradScaler(self.device.type, **self.encoder.grad_scaler_config)

    def _parameters_with_gradients(self) -> list[nn.Parameter]:
        return [p for group, _ in self._groups for p in group.values() if p.grad is not None]

    def backward(self, loss: Tensor) -> None:
        """loss: []. If the pass fails, as for lack of memory, the gradients stay as they were."""
        earlier: dict[nn.Parameter, Any] = {p: p.grad for p in self._parameters_with_gradients()}
        for parameter in earlier:
            parameter.grad = None
        try:
            self._scaler.scale(loss).backward()
        except RuntimeError:
            self._model.zero_grad()
            raise
        finally:
            for parameter, grad in earlier.items():
                parameter.grad = grad if parameter.grad is None else grad.add_(parameter.grad)

    def finish_update(self, optimizer: Optimizer) -> None:
        if self._parameters_with_gradients():
            self.before_step()
            step(optimizer, self.id, self._groups, self._scaler)

    def before_step(self) -> None:
        """Drop what was derived from the old weights."""
        self.set_mode(is_train=True)
