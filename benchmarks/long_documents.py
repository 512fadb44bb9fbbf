"""Accuracy, speed and memory on long texts, with the GENIA `cpu` pipeline."""

import argparse
import time
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import spacy
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_pnrnet.model.windows import group_in_order
from spacy_pnrnet.pipeline.scorer import score_spans

from .measure import MODEL, in_new_process, peak_megabytes, read_corpus


def joined() -> None:
    nlp, gold = spacy.load(MODEL), read_corpus("genia", "test")
    for name, docs in (("One by one", gold), ("Joined", [Doc.from_docs(gold)])):
        examples = map(Example, nlp.pipe(doc.text for doc in docs), docs)
        print(f"{name}: F1 {100 * score_spans(examples)['spans_sc_f']:.2f}")


def _tag(characters: int, times: int) -> tuple[float, float]:
    """Returns words a second and peak memory. No text is tagged twice, as caches would help."""
    nlp, text = spacy.load(MODEL), "\n\n".join(doc.text for doc in read_corpus("genia", "train"))
    nlp(text[-5000:])
    speeds = []
    for start in range(0, times * characters, characters):
        started = time.perf_counter()
        speeds.append(len(nlp(text[start : start + characters])) / (time.perf_counter() - started))
    return median(speeds), peak_megabytes()


def tagging() -> None:
    for characters, times in ((100_000, 3), (1_000_000, 1)):
        speed, peak = in_new_process(_tag, characters, times)
        print(f"{characters:,} characters: {speed:,.0f} words/s, peak {peak:,.0f} MB")


def _train(folder: Path) -> float:
    paths = {f"paths.{part}": str(folder / f"{part}.spacy") for part in ("train", "dev")}
    steps = {"training.max_steps": 60, "training.eval_frequency": 60}
    train("configs/cpu.cfg", overrides={**paths, **steps})
    return peak_megabytes()


def training() -> None:
    groups = islice(group_in_order(read_corpus("genia", "train"), 30_500), 4)
    docs = [Doc.from_docs(group) for group in groups]
    with TemporaryDirectory() as folder:
        DocBin(docs=docs[1:]).to_disk(Path(folder, "train.spacy"))
        DocBin(docs=docs[:1]).to_disk(Path(folder, "dev.spacy"))
        peak = in_new_process(_train, Path(folder))
    print(f"Training on documents of {min(map(len, docs)):,} tokens or more: peak {peak:,.0f} MB")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (joined, tagging, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    benchmarks[parser.parse_args().name]()
