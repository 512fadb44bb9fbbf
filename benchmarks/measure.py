"""What the benchmarks share. Memory is read as Linux reports it."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import spacy
from spacy.tokens import Doc, DocBin

Result = TypeVar("Result")

MODEL = "training/genia-cpu/model-best"


def read_genia(part: str) -> list[Doc]:
    docs = DocBin().from_disk(Path("corpus/genia", f"{part}.spacy"))
    return list(docs.get_docs(spacy.blank("en").vocab))


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with new_process() as process:
        return process.submit(function, *arguments).result()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Each row is a name, and then figures."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
