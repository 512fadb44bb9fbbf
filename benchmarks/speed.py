"""Speed, latency, memory and F1 on raw GENIA test abstracts. See docs/performance.md.

Each system lives in its own process, and they take turns in every round.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import spacy
import srsly
from spacy.training import Example
from spacy.util import minibatch, registry
from thinc.api import get_current_ops

from spacy_pnrnet.pipeline.scorer import score_spans

from .measure import MODEL, markdown_table, new_process, peak_megabytes, read_corpus

ENCODER, OPTIMIZED = "encoder alone", "pnrnet, optimized"
SYSTEMS = {
    ENCODER: MODEL,
    "spancat": "training/genia-spancat/model-best",
    "pnrnet": MODEL,
    OPTIMIZED: "training/genia-cpu/optimized",
    "spancat, CNN": "training/genia-spancat_cnn/model-best",
    "pnrnet, CNN": "training/genia-cnn/model-best",
}
_SENTENCES, _TRAINING_BATCHES = 40, 10


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    ops = get_current_ops()
    if ops.device_type == "gpu":
        ops.xp.cuda.runtime.deviceSynchronize()
    return time.perf_counter() - started


class System:
    def __init__(self, name: str, gpu_id: int):
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
        if name.startswith("spancat"):
            # Not for pnrnet: it turns BLIS off, and NumPy's threads would then fight PyTorch's.
            from . import baselines  # noqa: F401
        self.name, self.nlp, self.gold = (
            name,
            spacy.load(SYSTEMS[name]),
            read_corpus("genia", "test"),
        )
        self.texts = [doc.text for doc in self.gold]
        self.words = sum(len(self.nlp.make_doc(text)) for text in self.texts)
        self.tag(self.texts[:8])

    def tag(self, texts: list[str]) -> None:
        if self.name != ENCODER:
            self.docs = list(self.nlp.pipe(texts))
            return
        pipe: Any = self.nlp.get_pipe("pnrnet")
        for docs in minibatch(map(self.nlp.make_doc, texts), self.nlp.batch_size):
            pipe.model.get_ref("tok2vec").predict(docs)

    def tagging(self) -> dict[str, float]:
        sentences = [text.split(". ")[1] + "." for text in self.texts[:_SENTENCES]]
        latency = median(_seconds(partial(self.tag, [sentence])) for sentence in sentences)
        speed = self.words / _seconds(partial(self.tag, self.texts))
        figures = {"Words/s": speed, "Sentence, ms": 1000 * latency, "Peak MB": peak_megabytes()}
        if self.name != ENCODER:
            figures["F1"] = 100 * score_spans(map(Example, self.docs, self.gold))["spans_sc_f"]
        return figures

    def training(self) -> dict[str, float]:
        """With the pipeline's own batches and optimizer. It changes the weights, so it is last."""
        if self.name in (ENCODER, OPTIMIZED):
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


_load = cache(System)


def _run(name: str, gpu_id: int, task: str) -> dict[str, float]:
    return getattr(_load(name, gpu_id), task)()


def measure(names: list[str], rounds: int, gpu_id: int) -> dict[str, dict[str, float]]:
    samples: dict[str, dict[str, list[float]]] = {name: {} for name in names}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(new_process()) for name in names}
        # A round of training is short, so it takes more of them to even out the noise.
        for task in ["tagging"] * rounds + ["training"] * 3 * rounds:
            for name, process in processes.items():
                for column, value in process.submit(_run, name, gpu_id, task).result().items():
                    samples[name].setdefault(column, []).append(value)
    return {name: {c: median(v) for c, v in row.items()} for name, row in samples.items()}


def format_table(results: dict[str, dict[str, float]]) -> str:
    digits = {"F1": 2, "Words/s": 0, "Sentence, ms": 1, "Peak MB": 0, "Training words/s": 0}
    rows = [
        [name, *(f"{row[c]:,.{n}f}" if c in row else "" for c, n in digits.items())]
        for name, row in results.items()
    ]
    return markdown_table(["System", *digits], rows)


def plot(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, row in results.items():
        if "F1" in row:
            point = row["Words/s"], row["F1"]
            axes.scatter(*point, color="#1558b0" if name.startswith("pnrnet") else "#777")
            axes.annotate(name, point, (6, 4), textcoords="offset points")
    axes.set(xlabel="Words a second", ylabel="F1 on GENIA's test abstracts")
    axes.margins(0.25, 0.15)
    axes.set_xlim(left=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--plot", type=Path, default="metrics/speed.png")
    options = parser.parse_args()
    if missing := {SYSTEMS[name] for name in options.only if not Path(SYSTEMS[name]).exists()}:
        parser.error(f"{', '.join(sorted(missing))}: not found. docs/performance.md makes them.")
    results = measure(options.only, options.rounds, options.gpu_id)
    print(format_table(results))
    Path("metrics").mkdir(exist_ok=True)
    srsly.write_json("metrics/speed.json", results)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
