"""How `predict` and `convert` scale with the size of a collection."""

import argparse
import random
import string
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly
from typer.main import get_command

from spacy_pnrnet.cli import pnrnet_cli

from .measure import MODEL, in_new_process, peak_megabytes, read_corpus


def _command(*arguments: Any) -> tuple[float, float]:
    """Returns its seconds and peak memory."""
    started = time.perf_counter()
    get_command(pnrnet_cli)(list(map(str, arguments)), standalone_mode=False)
    return time.perf_counter() - started, peak_megabytes()


def _short_records(count: int) -> Iterator[dict[str, Any]]:
    """Four words of GENIA, and one that no other record has."""
    words = cycle(word for doc in read_corpus("genia", "test") for word in doc.text.split())
    generator = random.Random(0)
    for number in range(count):
        new = "".join(generator.choices(string.ascii_lowercase, k=7))
        yield {"id": number, "text": " ".join([*islice(words, 4), new])}


def memory(folder: Path, model: str) -> None:
    source, output = folder / "in.jsonl", folder / "out.jsonl"
    for count in (10_000, 100_000):
        srsly.write_jsonl(source, _short_records(count))
        _, peak = in_new_process(_command, "predict", model, source, output, "--force")
        print(f"{count:,} records: peak {peak:,.0f} MB", flush=True)
    rows: list[Any] = list(srsly.read_jsonl(output))
    docs = spacy.load(model).pipe((row["text"] for row in rows), batch_size=1000)
    differing = sum(
        [(span["start"], span["end"], span["label"]) for span in row["spans"]]
        != [(span.start_char, span.end_char, span.label_) for span in doc.spans["sc"]]
        for row, doc in zip(rows, docs, strict=True)
    )
    spans = sum(len(row["spans"]) for row in rows)
    print(f"{spans:,} spans; {differing} records differ from nlp.pipe")


def ray(folder: Path, model: str) -> None:
    source, size = folder / "in.jsonl", 15
    srsly.write_jsonl(source, ({"text": doc.text} for doc in read_corpus("genia", "train")[:450]))
    for workers in (1, 2):
        output = folder / f"out-{workers}"
        options = ("--ray", "local", "--n-process", workers, "--shard-size", size)
        in_new_process(_command, "predict", model, source, output, *options)
        # By the end of the first fifth, every worker has started.
        times = sorted(path.stat().st_mtime for path in output.glob("part-*"))
        times = times[len(times) // 5 :]
        print(f"{workers} workers: {size * (len(times) - 1) / (times[-1] - times[0]):.2f} docs/s")


def convert(folder: Path, model: str) -> None:
    docs = [doc for part in ("train", "dev", "test") for doc in read_corpus("genia", part)]
    records = [{"text": doc.text, "spans": doc.to_json()["spans"]["sc"]} for doc in docs]
    source = folder / "in.jsonl"
    for copies in (1, 10):
        # A suffix keeps the copies from being merged as one text.
        texts = ({**r, "text": f"{r['text']} {copy}"} for copy in range(copies) for r in records)
        srsly.write_jsonl(source, texts)
        seconds, peak = in_new_process(_command, "convert", source, folder / "out.spacy")
        print(f"{copies} x GENIA: {seconds:.1f} s, peak {peak:,.0f} MB")


if __name__ == "__main__":
    benchmarks = {function.__name__: function for function in (memory, ray, convert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=benchmarks)
    parser.add_argument("--model", default=MODEL)
    chosen = parser.parse_args()
    with TemporaryDirectory() as temporary:
        benchmarks[chosen.name](Path(temporary), chosen.model)
