"""A simulated GPU: a second PyTorch device that computes on the CPU.

Like CUDA, it refuses to mix its tensors with the host's, and has no `.numpy()`. It counts the
reads that would make the host wait, and can run out of memory. It shows nothing about speed or
half precision. Importing this registers the device for good, so only subprocesses import it.
"""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("simulated")
DEVICE = torch.device("simulated", 0)
aten = torch.ops.aten
# Their results' values or sizes are needed on the host.
_READS = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal}
_ACCEPT_HOST_TENSORS = {aten.copy_, aten.index, aten.index_put, aten.index_put_}
_COMPOSITES = {aten.to, aten.item, aten.is_nonzero}


class State:
    def __init__(self):
        self.counts = Counter()
        self.largest_tensor = None  # in elements; a larger one is "out of memory"


state = State()


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    @torch.inference_mode(False)
    def __new__(cls, host):
        layout = host.shape, host.stride(), host.storage_offset()
        self = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=host.dtype, device=DEVICE)
        self.host = host
        return self

    def __repr__(self):
        return f"OnDevice({self.host!r})"

    def __reduce_ex__(self, protocol):
        """Saved as a plain tensor, as CUDA's are."""
        return self.cpu().__reduce_ex__(protocol)

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _compute(op, args, kwargs or {})


def _compute(op, args, kwargs):
    kind = op.overloadpacket
    if kind in _COMPOSITES:  # Inference mode does not decompose them.
        with _Operators():
            return op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
    inputs = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    reads_device = any(isinstance(tensor, OnDevice) for tensor in inputs)
    target = kwargs.get("device")
    writes_device = reads_device if target is None else target.type == DEVICE.type
    if not (reads_device or writes_device):
        return op(*args, **kwargs)
    reads_host = any(tensor.dim() and not isinstance(tensor, OnDevice) for tensor in inputs)
    if reads_device and reads_host and kind not in _ACCEPT_HOST_TENSORS:
        raise RuntimeError(f"{op} got tensors on two devices")
    state.counts["operations"] += not op.is_view
    state.counts["uploads"] += reads_host and writes_device
    state.counts["waits"] += kind in _READS or not writes_device
    host_args, host_kwargs = tree_map_only(OnDevice, lambda tensor: tensor.host, (args, kwargs))
    result = op(*host_args, **host_kwargs | ({"device": torch.device("cpu")} if target else {}))
    if result is None or not writes_device:
        return result
    if isinstance(result, torch.Tensor) and result.numel() > (
        state.largest_tensor or result.numel()
    ):
        state.counts["out of memory"] += 1
        raise torch.OutOfMemoryError("The simulated device is out of memory.")
    wrapped = tree_map_only(torch.Tensor, OnDevice, result)
    return return_and_correct_aliasing(op, args, kwargs, wrapped)


class _Operators(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _compute(op, args, kwargs or {})


class _Functions(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # These constructors do not go through the dispatcher.
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        # A GPU has an LSTM kernel of its own, so this detour is not counted.
        if function is torch.lstm and isinstance(args[0], OnDevice):
            assert all(isinstance(x, OnDevice) for x in tree_leaves(args) if torch.is_tensor(x))
            on_host = tree_map_only(torch.Tensor, _Uncounted.apply, args)
            return tuple(map(_Uncounted.apply, function(*on_host, **kwargs)))
        return function(*args, **kwargs)


class _Uncounted(torch.autograd.Function):
    """Moves a tensor to the other side, and its gradient back."""

    @staticmethod
    def forward(context, tensor):
        return _Uncounted.backward(context, tensor)

    @staticmethod
    def backward(context, tensor):
        return tensor.host.clone() if isinstance(tensor, OnDevice) else OnDevice(tensor.clone())


@contextmanager
def simulated_gpu():
    """Inside, it is the machine's GPU 0."""
    with (
        # The modes belong to this thread, so the backward pass must stay in it.
        torch.autograd.set_multithreading_enabled(False),
        patch("spacy_pnrnet.pipeline.device.find_gpus", return_value=[DEVICE]),
        _Functions(),
        _Operators(),
    ):
        yield state
