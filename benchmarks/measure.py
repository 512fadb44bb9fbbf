"""What the benchmarks share. Memory is read as Linux reports it."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_pnrnet import train

Result = TypeVar("Result")

MODEL = "training/genia-cpu/model-best"


def read_corpus(name: str, part: str) -> list[Doc]:
    docs = DocBin().from_disk(Path("corpus", name, f"{part}.spacy"))
    return list(docs.get_docs(spacy.blank("en").vocab))


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with new_process() as process:
        return process.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """Not from `getrusage`, by which a new process starts at its parent's peak."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Each row is a name, and then figures."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def pooled_f1(by_label: dict, labels: list[str]) -> float:
    rows = [by_label[label] for label in labels]
    right = sum(row["r"] * row["gold"] for row in rows)
    return 200 * right / sum(row["gold"] + row["predicted"] for row in rows)


def train_quietly(docs: list[Doc] | Path, output: Path, **options: Any) -> Language:
    """What training prints goes to a log beside the pipeline."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.with_name(f"{output.name}.log").open("w") as log, redirect_stdout(log):
        return train(docs, output, **options)
