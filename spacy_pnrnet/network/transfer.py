"""Moving arrays between the host and a device, with as few synchronisations as possible."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray, device: torch.device) -> Tensor:
    # Non-blocking is safe on CUDA, which copies the array at once. MPS could read freed memory.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def download(tensors: Sequence[Tensor]) -> list[NDArray]:
    """Tensors of one dtype and of any shapes, in one transfer."""
    if tensors[0].is_cpu:
        return [tensor.numpy() for tensor in tensors]
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu().numpy()
    ends = accumulate(tensor.numel() for tensor in tensors)
    pairs = zip(tensors, ends, strict=True)
    return [joined[end - tensor.numel() : end].reshape(tensor.shape) for tensor, end in pairs]
