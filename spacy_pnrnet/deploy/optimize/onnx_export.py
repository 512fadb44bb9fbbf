"""A Hugging Face encoder as an ONNX graph with int8 weights."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy
import torch
from torch import Tensor, nn

from ...errors import InputError, import_extra
from ...model.encoders.onnx import Export, import_onnxruntime, open_session

OPSET = 20  # the first with GELU
_PROBE = "The Bank of England governor met us."


class _LastLayer(nn.Module):
    def __init__(self, transformer: nn.Module):
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: Tensor) -> Tensor:
        """ids: [1, wordpieces]. Returns [1, wordpieces, width]."""
        return self.transformer(input_ids=ids).last_hidden_state


def export_encoder(transformer: Any, tokenizer: Any, max_wordpieces: int) -> Export:
    """Switches the transformer to eager attention, which exports to fewer operators."""
    ids = numpy.array(tokenizer(_PROBE)["input_ids"], dtype=numpy.int64)
    transformer.set_attn_implementation("eager")
    with quiet():
        graph = _quantize(trace(_LastLayer(transformer), {"ids": torch.from_numpy(ids)[None]}, 1))
    (states,) = open_session(graph).run(None, {"ids": ids[None]})
    limit = min(max_wordpieces, tokenizer.model_max_length)
    return Export(graph, tokenizer.backend_tokenizer.to_str(), limit, ids, states[0])


def trace(module: nn.Module, inputs: Mapping[str, Tensor], axis: int) -> Any:
    """Export the module to ONNX, with `axis` dynamic in every input."""
    import_onnxruntime()
    for name in ("onnx", "onnxscript"):
        import_extra(name, "onnx")
    try:
        program: Any = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=tuple({axis: torch.export.Dim.DYNAMIC} for _ in inputs),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause, (inner,) = str(error.__cause__ or error).splitlines()[0], module.children()
        raise InputError(f"PyTorch cannot export {type(inner).__name__}: {cause}") from error
    model = program.model_proto
    # Drop the stack traces, which contain local file paths.
    for node in model.graph.node:
        del node.metadata_props[:]
    # The quantizer infers the shapes again, and fails on those already recorded.
    del model.graph.value_info[:]
    return model


def _quantize(model: Any) -> bytes:
    from onnxruntime.quantization import quantize_dynamic

    with TemporaryDirectory() as folder:
        path = Path(folder, "encoder.onnx")
        # With all 8 bits, sums overflow quietly on x86 CPUs that lack VNNI.
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)
        return path.read_bytes()


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantizer warn at length of things that a user cannot act on."""
    root, handler = logging.getLogger(), logging.NullHandler()
    users_level = root.manager.disable
    logging.disable(max(users_level, logging.WARNING))
    # The quantizer calls `logging.warning`, which configures a root logger that has no handler.
    root.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.removeHandler(handler)
        logging.disable(users_level)
