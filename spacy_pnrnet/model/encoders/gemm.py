"""Thinc's layers, such as the CNN's, on PyTorch's matrix product.

Thinc's own BLIS has one thread, and on AMD processors a kernel that is four times slower. NumPy's
BLAS would bring threads that fight PyTorch's.
"""

from typing import Any

import torch
from thinc.api import Model, NumpyOps


class TorchGemmOps(NumpyOps):
    def gemm(
        self, x: Any, y: Any, *, out: Any = None, trans1: bool = False, trans2: bool = False
    ) -> Any:
        """x: [M, K], y: [K, N], after any transposing. Returns [M, N]."""
        # PyTorch shares only memory that it could write to.
        left, right = (torch.from_numpy(self.xp.require(a, requirements="CW")) for a in (x, y))
        into = None if out is None else torch.from_numpy(out)
        return torch.mm(left.T if trans1 else left, right.T if trans2 else right, out=into).numpy()


def use_torch_gemm(model: Model) -> None:
    """Applies to this model's layers with weights. GPU and Apple ops are left as they are."""
    for node in model.walk():
        if node.param_names and type(node.ops) is NumpyOps:
            node.ops = TorchGemmOps()
