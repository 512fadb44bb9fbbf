"""A transformer on ONNX Runtime, in the place of spacy-transformers' `Tok2VecTransformer`."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy
import srsly
from numpy.typing import NDArray
from spacy.tokens import Doc
from spacy.util import minibatch, registry
from thinc.api import Model, Shim
from thinc.types import Floats2d, Ragged
from tokenizers import Tokenizer

from ..errors import InputError, import_extra
from ..threads import thread_map
from .devices import using_ops
from .pooling import allow_empty_words
from .unbatched import pool_words

FORMAT_VERSION = 1
_LEAST_PROBE_COSINE = 0.99


class Export(NamedTuple):
    graph: bytes  # maps "ids", [1, wordpieces], to states, [1, wordpieces, width]
    tokenizer: str  # as JSON
    max_wordpieces: int
    # The graph's answer where it was made and checked. Some CPUs' int8 kernels give another.
    probe_ids: NDArray[numpy.int64]
    probe_states: NDArray[numpy.float32]


def import_onnxruntime() -> Any:
    """Without telemetry. `disable_telemetry_events` could be called only after it has started."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra("onnxruntime", "onnx")


def open_session(graph: bytes) -> Any:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    # Threads take a piece each instead, which scales better and survives a fork.
    options.intra_op_num_threads = 1
    # It would keep a plan for every length of piece.
    options.enable_mem_pattern = False
    # The fused kernel is slower than its two parts.
    unfused = ["SkipLayerNormFusion"]
    providers = ["CPUExecutionProvider"]
    return runtime.InferenceSession(graph, options, providers, disabled_optimizers=unfused)


def mean_cosine(first: NDArray, second: NDArray) -> float:
    """first, second: [rows, width]. Rows that are zero in `first` are left out."""
    kept = first.any(axis=1)
    first, second = first[kept], second[kept]
    norms = numpy.linalg.norm(first, axis=1) * numpy.linalg.norm(second, axis=1)
    return float(((first * second).sum(axis=1) / norms.clip(min=1e-12)).mean())


class OnnxShim(Shim):
    def __init__(self) -> None:
        super().__init__(None)

    def open(self, export: Export) -> None:
        self._model = export
        self.session = open_session(export.graph)
        self.tokenizer = Tokenizer.from_str(export.tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.max_wordpieces = export.max_wordpieces
        if not mean_cosine(export.probe_states, self.run(export.probe_ids)) >= _LEAST_PROBE_COSINE:
            raise InputError(
                "This CPU computes the int8 encoder differently from the one that checked it. "
                "Run `spacy pnrnet optimize` here, or use the original pipeline."
            )

    def run(self, ids: Sequence[int] | NDArray[numpy.int64]) -> NDArray[numpy.float32]:
        """Returns [wordpieces, width]."""
        return self.session.run(None, {"ids": numpy.array([ids], dtype=numpy.int64)})[0][0]

    def count_wordpieces(self, texts: list[str]) -> list[int]:
        return [
            len(each) for b in minibatch(texts, 256) for each in self.tokenizer.encode_batch_fast(b)
        ]

    def finish_update(self, optimizer: Any) -> None:
        """It has nothing to learn."""

    def to_device(self, device_type: str, device_id: int) -> None:
        """It stays on the CPU."""

    def to_bytes(self) -> bytes:
        export = self._model and self._model._asdict()
        return srsly.msgpack_dumps({"format_version": FORMAT_VERSION, "export": export})

    def from_bytes(self, data: bytes) -> Self:
        message = srsly.msgpack_loads(data)
        if message["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"This ONNX encoder has format version {message['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade spacy-pnrnet."
            )
        if message["export"]:
            self.open(Export(**message["export"]))
        return self

    def __reduce__(self) -> tuple[Callable, tuple[bytes]]:
        return _unpickle, (self.to_bytes(),)


def _unpickle(data: bytes) -> OnnxShim:
    return OnnxShim().from_bytes(data)


@registry.architectures("spacy_pnrnet.OnnxTransformer.v1")
def build_onnx_transformer(pooling: Model[Ragged, Floats2d]) -> Model[list[Doc], list[Floats2d]]:
    """For `spacy_pnrnet.PiecewiseEncoder.v1`. Only `spacy pnrnet optimize` can fill it."""
    layers = [allow_empty_words(pooling)]
    return Model("onnx_transformer", _forward, init=_refuse, layers=layers, shims=[OnnxShim()])


def _refuse(*arguments: Any, **keywords: Any) -> Any:
    raise InputError("An optimized pipeline cannot learn. Train the original, and optimize again.")


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    if is_train:
        _refuse()
    shim: Any = model.shims[0]

    def encode(doc: Doc) -> Floats2d:
        encoding = shim.tokenizer.encode(doc.text)
        encoding.truncate(shim.max_wordpieces)
        with using_ops(model.ops):
            return pool_words(doc, encoding.offsets, shim.run(encoding.ids), model.layers[0])

    with thread_map(len(docs) > 1) as run:
        return list(run(encode, docs)), _refuse
