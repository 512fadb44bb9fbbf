"""Stop memory use from growing without limit during training or inference on a CPU."""

import os
from functools import cache

import torch

_CAPACITY = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"


@cache
def limit_kernel_cache() -> None:
    """PyTorch's oneDNN caches a kernel for every input shape, which fragments the heap.

    A small cache still lets the layers of one pass share kernels. PyTorch has no setting for it,
    but oneDNN reads an environment variable at its first use. So we set the variable, run one
    operation and unset it. A value that the user has set wins.
    """
    if _CAPACITY in os.environ:
        return
    os.environ[_CAPACITY] = "32"
    try:
        torch.nn.functional.gelu(torch.zeros(2, device="cpu"))
    finally:
        os.environ.pop(_CAPACITY, None)
