"""Keep the process from growing for as long as it trains or tags on a CPU."""

import os
from functools import cache

import torch

_CAPACITY = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"


@cache
def limit_kernel_cache() -> None:
    """PyTorch's oneDNN keeps a kernel for every shape that it meets, which fragments the heap.

    A few are kept, for the layers of one pass to share. PyTorch has no setting for that. oneDNN
    reads a variable at its first use, so we use it once and leave the environment as it was. A
    user's value wins.
    """
    if _CAPACITY in os.environ:
        return
    os.environ[_CAPACITY] = "32"
    try:
        torch.nn.functional.gelu(torch.zeros(2, device="cpu"))
    finally:
        os.environ.pop(_CAPACITY, None)
