"""Which device the workflow uses, and what to say about a card that it cannot."""

import sys
from typing import NamedTuple

import torch
from thinc import compat

from ..environment import cupy_requirement, has_nvidia_card


class Device(NamedTuple):
    gpu_id: int  # -1 for the CPU
    description: str
    advice: str | None = None


def choose_device() -> Device:
    if torch.cuda.is_available() and compat.has_cupy_gpu:
        return Device(0, f"GPU 0 ({torch.cuda.get_device_name(0)})")
    cpu = f"CPU ({torch.get_num_threads()} threads)"
    if not (torch.cuda.is_available() or has_nvidia_card()):
        return Device(-1, cpu)
    return Device(-1, cpu, f"There is an NVIDIA card, but {_fault_and_fix()}")


def _fault_and_fix() -> str:
    pip = f"{sys.executable} -m pip install"
    cuda = torch.version.cuda
    if cuda is None:
        return (
            "this PyTorch is a CPU build. Install a CUDA build from "
            "https://pytorch.org/get-started/locally/, and then the CuPy for the same CUDA."
        )
    if not torch.cuda.is_available():
        return (
            f"PyTorch cannot open it. Check CUDA_VISIBLE_DEVICES, and update the NVIDIA driver "
            f"to one that supports CUDA {cuda}."
        )
    fault = "CuPy cannot open it" if compat.has_cupy else "spaCy needs CuPy to use it"
    return f'{fault}. Run: {pip} "{cupy_requirement(cuda)}"'
