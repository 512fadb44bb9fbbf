"""Pipelines timed side by side. Each lives in its own process, and they take turns."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any, cast

import spacy
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.util import minibatch, registry
from spacy.vocab import Vocab
from thinc.api import get_current_ops

from spacy_pnrnet.encoders.bfloat16 import use_float32
from spacy_pnrnet.pipeline.scorer import score_spans
from spacy_pnrnet.windows import cut_windows

from .measure import new_process, peak_megabytes

# Each column's name, and its decimals.
COLUMNS = {"F1": 2, "Words/s": 0, "Sentence, ms": 1, "Peak MB": 0, "Training words/s": 0}
Results = dict[str, dict[str, float]]

_SENTENCES, _TRAINING_BATCHES = 40, 10


@dataclass(frozen=True)
class System:
    model: str | Path
    encoder_alone: bool = False
    float32: bool = False
    trains: bool = False
    is_baseline: bool = False


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    ops = get_current_ops()
    if ops.device_type == "gpu":
        ops.xp.cuda.runtime.deviceSynchronize()
    return time.perf_counter() - started


class _Loaded:
    def __init__(self, system: System, gold: Path, gpu_id: int):
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
        if system.is_baseline:
            # Not for pnrnet: it turns BLIS off, and NumPy's threads would then fight PyTorch's.
            from . import baselines  # noqa: F401
        self.system, self.nlp = system, spacy.load(system.model)
        self.pipe = cast(Any, self.nlp.pipeline[0][1])
        if system.float32:
            use_float32(self.pipe.model)
        self.gold = list(DocBin().from_disk(gold).get_docs(Vocab()))
        self.texts = [doc.text for doc in self.gold]
        self.words = sum(len(self.nlp.make_doc(text)) for text in self.texts)
        # The first is often a title.
        cuts = ((doc, cut_windows([t.text for t in doc])[:2]) for doc in self.gold[:_SENTENCES])
        self.sentences = [doc[cut[-1].start : cut[-1].stop].text for doc, cut in cuts if cut]
        self.tag(self.texts[:8])

    def tag(self, texts: list[str]) -> None:
        if not self.system.encoder_alone:
            self.docs = list(self.nlp.pipe(texts))
            return
        for docs in minibatch(map(self.nlp.make_doc, texts), self.nlp.batch_size):
            self.pipe.model.get_ref("tok2vec").predict(docs)

    def tagging(self) -> dict[str, float]:
        latency = median(_seconds(partial(self.tag, [sentence])) for sentence in self.sentences)
        speed = self.words / _seconds(partial(self.tag, self.texts))
        figures = {"Words/s": speed, "Sentence, ms": 1000 * latency, "Peak MB": peak_megabytes()}
        if not self.system.encoder_alone:
            figures["F1"] = 100 * score_spans(map(Example, self.docs, self.gold))["spans_sc_f"]
        return figures

    def training(self) -> dict[str, float]:
        """With the pipeline's own batches and optimizer. It changes the weights, so it is last."""
        if not self.system.trains:
            return {}
        if not hasattr(self, "batches"):
            config = self.nlp.config.interpolate()
            parts = {name: config["training"][name] for name in ("batcher", "optimizer")}
            made = registry.resolve({**parts, "corpus": config["corpora"]["train"]})
            examples = next(minibatch(made["corpus"](self.nlp), 128))
            batches = list(made["batcher"](examples))
            self.batches = batches[:: max(1, len(batches) // _TRAINING_BATCHES)]
            drop = config["training"]["dropout"]
            self.update = partial(self.nlp.update, sgd=made["optimizer"], drop=drop)
            self.update(batches[0])
        words = sum(len(example) for batch in self.batches for example in batch)
        return {"Training words/s": words / _seconds(lambda: list(map(self.update, self.batches)))}


_load = cache(_Loaded)


def _run(task: str, *arguments: Any) -> dict[str, float]:
    return getattr(_load(*arguments), task)()


def measure(systems: Mapping[str, System], gold: Path, rounds: int, gpu_id: int) -> Results:
    """Each figure is the median of its rounds."""
    samples: dict[str, dict[str, list[float]]] = {name: {} for name in systems}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(new_process()) for name in systems}
        # A round of training is short, so it takes more of them to even out the noise.
        for task in ["tagging"] * rounds + ["training"] * 3 * rounds:
            for name, process in processes.items():
                figures = process.submit(_run, task, systems[name], gold, gpu_id).result()
                for column, value in figures.items():
                    samples[name].setdefault(column, []).append(value)
    return {name: {c: median(v) for c, v in row.items()} for name, row in samples.items()}


def format_rows(results: Results) -> list[list[str]]:
    return [
        [name, *(f"{row[c]:,.{n}f}" if c in row else "" for c, n in COLUMNS.items())]
        for name, row in results.items()
    ]
