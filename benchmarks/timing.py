"""Pipelines timed side by side. Each lives in its own process, and they take turns."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from statistics import median
from typing import Any, cast

import torch
from spacy.tokens import DocBin
from spacy.training import Example
from spacy.util import minibatch, registry
from spacy.vocab import Vocab

import spacy_pnrnet as pnr
from spacy_pnrnet.data.tokenizer import untagged_copy
from spacy_pnrnet.model.encoders.layers import find_encoder
from spacy_pnrnet.model.encoders.pretrained import pack, unpack
from spacy_pnrnet.model.windows import Words, cut_windows
from spacy_pnrnet.pipeline.device import share_gpu_with_spacy
from spacy_pnrnet.pipeline.scorer import score_spans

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
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


class _BareEncoder:
    """The transformer and its tokenizer in float32, with none of our code in what is timed.

    It gets the pieces that the pipeline's encoder would read, and batches them by length.
    """

    def __init__(self, encoder: Any, nlp: Any, texts: list[str]):
        self.device = next(encoder.parameters()).device
        transformer, self.tokenizer, *_ = unpack(pack(encoder.pretrained))
        self.transformer = transformer.to(self.device).eval()
        self.budget, self.pieces = encoder.settings.batch_tokens, {}
        for text in texts:
            words = Words(doc := nlp.make_doc(text))
            cuts = (words.indices[piece.words] for piece in encoder.cut([doc], [words], None)[0])
            self.pieces[text] = [doc[cut[0] : cut[-1] + 1].text for cut in cuts]

    @torch.inference_mode()
    def read(self, texts: list[str]) -> None:
        ids = self.tokenizer([piece for text in texts for piece in self.pieces[text]]).input_ids
        ids.sort(key=len)
        while ids:
            size = max(1, self.budget // len(ids[-1]))
            batch = self.tokenizer.pad({"input_ids": ids[-size:]}, return_tensors="pt")
            self.transformer(**batch.to(self.device))
            del ids[-size:]


class _Loaded:
    def __init__(self, system: System, gold: Path, gpu_id: int):
        share_gpu_with_spacy(gpu_id)
        if system.is_baseline:
            # Not for pnrnet: it turns BLIS off, and NumPy's threads would then fight PyTorch's.
            from . import baselines  # noqa: F401
        self.system, self.nlp = system, pnr.load(system.model, gpu_id)
        self.pipe = cast(Any, self.nlp.pipeline[0][1])
        encoder: Any = find_encoder(self.pipe.model)
        if system.float32:
            encoder.set_bfloat16(False)
        self.gold = list(DocBin().from_disk(gold).get_docs(Vocab()))
        self.texts = [doc.text for doc in self.gold]
        self.words = sum(len(self.nlp.make_doc(text)) for text in self.texts)
        # The first is often a title.
        cuts = ((doc, cut_windows([t.text for t in doc])[:2]) for doc in self.gold[:_SENTENCES])
        self.sentences = [doc[cut[-1].start : cut[-1].stop].text for doc, cut in cuts if cut]
        if system.encoder_alone:
            self.bare = _BareEncoder(encoder, self.nlp, [*self.texts, *self.sentences])
        self.tag(self.texts[:8])

    def tag(self, texts: list[str]) -> None:
        if self.system.encoder_alone:
            self.bare.read(texts)
        else:
            list(self.nlp.pipe(texts))

    def tagging(self) -> dict[str, float]:
        latency = median(_seconds(partial(self.tag, [sentence])) for sentence in self.sentences)
        speed = self.words / _seconds(partial(self.tag, self.texts))
        figures = {"Words/s": speed, "Sentence, ms": 1000 * latency, "Peak MB": peak_megabytes()}
        if not self.system.encoder_alone:
            figures["F1"] = self.f1
        return figures

    @cached_property
    def f1(self) -> float:
        """On the corpus's own tokens, if it has them, as in training."""
        docs = self.nlp.pipe(untagged_copy(self.nlp, doc) for doc in self.gold)
        return 100 * score_spans(map(Example, docs, self.gold))["spans_sc_f"]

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
