"""A transformer on ONNX Runtime, as a word encoder."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy
import srsly
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor

from ...errors import InputError, import_extra
from ...util.threads import thread_map
from .word_encoder import PieceBatch, WordEncoder
from .wordpieces import Wordpiecer

FORMAT_VERSION = 1
_LEAST_PROBE_COSINE = 0.99


class Export(NamedTuple):
    graph: bytes  # maps "ids", [1, wordpieces], to states, [1, wordpieces, width]
    tokenizer: str  # as JSON
    max_wordpieces: int
    # A test input and its output on the exporting machine. Some CPUs' int8 kernels disagree.
    probe_ids: NDArray[numpy.int64]
    probe_states: NDArray[numpy.float32]


def import_onnxruntime() -> Any:
    """Import with telemetry off. `disable_telemetry_events` would act only after it has started."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra("onnxruntime", "onnx")


def open_session(graph: bytes) -> Any:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    # We run a piece on each thread instead, which scales better and survives a fork.
    options.intra_op_num_threads = 1
    # Otherwise it would cache a memory plan for every input length.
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


class OnnxEncoder(WordEncoder):
    is_cpu_only = True
    export: Export | None = None

    def open(self, export: Export) -> None:
        self.export, self.session = export, open_session(export.graph)
        self.wordpiecer = Wordpiecer(Tokenizer.from_str(export.tokenizer), export.max_wordpieces)
        self.width = export.probe_states.shape[1]
        (states,) = self.session.run(None, {"ids": export.probe_ids[None]})[0]
        if not mean_cosine(export.probe_states, states) >= _LEAST_PROBE_COSINE:
            raise InputError(
                "This CPU computes the int8 encoder differently from the one that checked it. "
                "Run `spacy pnrnet optimize` here, or use the original pipeline."
            )

    def initialize(self) -> NoReturn:
        raise InputError(
            "An optimized pipeline cannot learn. Train the original, and optimize again."
        )

    def read(self, batch: PieceBatch, device: torch.device, *, exact: bool) -> Tensor:
        if self.training:
            self.initialize()
        return torch.from_numpy(self.session.run(None, {"ids": batch.ids})[0])

    def reads_pieces_alone(self, device: torch.device) -> bool:
        return True

    def map_on_cpu(self, work: Callable, batches: Sequence[PieceBatch]) -> Iterator[Tensor]:
        with thread_map(len(batches) > 1) as run:
            yield from run(work, batches)

    def to_bytes(self) -> bytes:
        export = self.export and self.export._asdict()
        return srsly.msgpack_dumps({"format_version": FORMAT_VERSION, "export": export})

    def from_bytes(self, data: bytes) -> None:
        message = srsly.msgpack_loads(data)
        if message["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"This ONNX encoder has format version {message['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade spacy-pnrnet."
            )
        if message["export"]:
            self.open(Export(**message["export"]))

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled."""
        return vars(self) | {"session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.export:
            self.open(self.export)
