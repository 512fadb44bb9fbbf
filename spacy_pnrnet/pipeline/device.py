"""Which device is used, and what to say about a card that it cannot."""

import shutil
import subprocess
import sys
from typing import NamedTuple

import spacy
import torch
from thinc import compat
from thinc.api import get_current_ops

from ..errors import InputError


class Device(NamedTuple):
    gpu_id: int  # -1 for the CPU
    description: str
    advice: str | None = None


def choose_device(gpu_id: int | None = None) -> Device:
    """The one that is asked for, or else the first GPU if it works."""
    cpu = f"CPU ({torch.get_num_threads()} threads)"
    if gpu_id is not None:
        return Device(gpu_id, f"GPU {gpu_id}") if gpu_id >= 0 else Device(-1, cpu)
    if _is_usable():
        return Device(0, f"GPU 0 ({torch.cuda.get_device_name(0)})")
    if not (torch.cuda.is_available() or has_nvidia_card()):
        return Device(-1, cpu)
    return Device(-1, cpu, f"There is a GPU, but {_fault_and_fix()}")


def select_device(gpu_id: int) -> None:
    """For what is loaded or made from now on. -1 is the CPU, also after a GPU."""
    if gpu_id < 0:
        if get_current_ops().device_type != "cpu":
            spacy.require_cpu()
    elif not (_is_usable() or compat.has_torch_mps_gpu):
        raise InputError(f"--gpu-id {gpu_id}: {_fault_and_fix()}")
    elif gpu_id >= max(count := torch.cuda.device_count(), 1):
        raise InputError(f"--gpu-id {gpu_id}: the last is {max(count - 1, 0)}.")
    else:
        spacy.require_gpu(gpu_id)


def _is_usable() -> bool:
    return torch.cuda.is_available() and compat.has_cupy_gpu


def has_nvidia_card() -> bool:
    program = shutil.which("nvidia-smi")
    return bool(program and b"GPU " in subprocess.run([program, "-L"], capture_output=True).stdout)


def _fault_and_fix() -> str:
    pip = f"{sys.executable} -m pip install --upgrade"
    cuda = torch.version.cuda
    if torch.version.hip:
        return (
            "with ROCm, spaCy needs CuPy's ROCm build: https://docs.cupy.dev/en/stable/install.html"
        )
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
    return f'{fault}. Run: {pip} "cupy-cuda{cuda.partition(".")[0]}x[ctk]"'
