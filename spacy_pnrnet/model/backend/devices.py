"""The device that new models go to, and what differs from one device to another."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import numpy
import torch
from thinc.api import Ops, get_current_ops, get_torch_default_device, set_current_ops
from torch import Tensor

# Set while `load` and `train` make a pipeline. Thinc's own setting would need CuPy.
chosen_device: ContextVar[torch.device | None] = ContextVar("chosen_device", default=None)


def default_device() -> torch.device:
    return chosen_device.get() or get_torch_default_device()


def half_precision(device: torch.device) -> torch.dtype | None:
    """The dtype of mixed precision on this device, if it has any. A T4 has no bfloat16."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS raises no error class of its own."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def as_tensor(array: Any) -> Tensor:
    """A tensor that shares a NumPy or CuPy array's memory."""
    return torch.from_numpy(array) if isinstance(array, numpy.ndarray) else torch.from_dlpack(array)


@contextmanager
def using_ops(ops: Ops, device: torch.device) -> Iterator[None]:
    """Make a layer's ops current, as Thinc requires. A new thread starts with the CPU's ops."""
    if ops.device_type == (before := get_current_ops()).device_type:
        yield
        return
    set_current_ops(ops)
    try:
        # CuPy and PyTorch share the thread's current CUDA device.
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            yield
    finally:
        set_current_ops(before)
