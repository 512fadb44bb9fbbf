"""Chooses the device, and explains why a GPU cannot be used."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import spacy
import torch
from thinc import compat
from thinc.api import get_ops

from ..errors import InputError
from ..model.backend.devices import chosen_device, using_ops


class Device(NamedTuple):
    gpu_id: int  # -1 for the CPU
    description: str
    advice: str | None = None


def choose_device(gpu_id: int | None = None) -> Device:
    """The requested device, or else the first GPU if one works, or else the CPU."""
    if gpu_id is None and not find_gpus():
        advice = f"There is a GPU, but {_fault_and_fix()}" if has_nvidia_card() else None
        return choose_device(-1)._replace(advice=advice)
    if (gpu_id := gpu_id or 0) < 0:
        return Device(-1, f"CPU ({torch.get_num_threads()} threads)")
    device = _torch_device(gpu_id)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return Device(gpu_id, f"GPU {gpu_id} ({name})")


def find_gpus() -> list[torch.device]:
    """CUDA's or ROCm's cards, or Apple's GPU."""
    if torch.cuda.is_available():
        return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    return [torch.device("mps")] if torch.backends.mps.is_available() else []


@contextmanager
def using_device(gpu_id: int) -> Iterator[None]:
    """Set the device for pipelines made or loaded in the block, not for the whole process."""
    device = _torch_device(gpu_id)
    token = chosen_device.set(device)
    try:
        with using_ops(get_ops("cpu"), device) if gpu_id < 0 else nullcontext():
            yield
    finally:
        chosen_device.reset(token)


def share_gpu_with_spacy(gpu_id: int | None) -> None:
    """With CuPy, put other components on the GPU too. Process-wide, so only for CLI commands."""
    if compat.has_cupy_gpu and (chosen := choose_device(gpu_id).gpu_id) >= 0:
        spacy.require_gpu(chosen)


def _torch_device(gpu_id: int) -> torch.device:
    if gpu_id < 0:
        return torch.device("cpu")
    if not (gpus := find_gpus()):
        raise InputError(f"--gpu-id {gpu_id}: {_fault_and_fix()}")
    if gpu_id >= len(gpus):
        raise InputError(f"--gpu-id {gpu_id}: the last GPU is {len(gpus) - 1}.")
    return gpus[gpu_id]


def has_nvidia_card() -> bool:
    program = shutil.which("nvidia-smi")
    return bool(program and b"GPU " in subprocess.run([program, "-L"], capture_output=True).stdout)


def _fault_and_fix() -> str:
    if torch.version.hip:
        return "PyTorch cannot open the GPU. Check HIP_VISIBLE_DEVICES and the ROCm driver."
    if torch.version.cuda is None:
        return (
            "this PyTorch is a CPU build. Install a CUDA build from "
            "https://pytorch.org/get-started/locally/."
        )
    return (
        "PyTorch cannot open the GPU. Check CUDA_VISIBLE_DEVICES, and update the NVIDIA driver to "
        f"one that supports CUDA {torch.version.cuda}."
    )
