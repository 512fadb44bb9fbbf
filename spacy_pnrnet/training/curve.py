"""A learning curve: F1 with a quarter, a half and all of the training documents."""

import random
from pathlib import Path
from typing import Any, NamedTuple

import srsly

from ..data.corpus.convert import Corpus
from ..data.corpus.loading import Data, name_of
from ..errors import InputError, import_extra
from ..util.files import locked, replacing, write_text
from .options import TrainOptions
from .stages.sequence import NothingLearned
from .train import prepare_run, read_and_split, require_clear_of_inputs

SHARES = (0.25, 0.5, 1.0)


class Point(NamedTuple):
    documents: int
    f1: float
    interval: list[float] | None


def learning_curve(data: Data, folder: Path, **given: Any) -> list[Point]:
    """Each share holds the smaller ones, and all have the same dev and test sets."""
    figures = import_extra("matplotlib.figure", "plot")
    options, rest = TrainOptions.split_from(given | {"hold_out": True})
    require_clear_of_inputs(folder, data, options)
    split, reading = read_and_split(data, options, rest)
    corpus = Corpus.of(split, reading, name_of(data), options.learns_from_text)
    if len(split) == 1:
        raise InputError("A curve needs complete gold to score on. Name some with --dev.")
    if len(annotated := [doc for doc in corpus.parts["train"] if doc.spans]) < 1 / SHARES[0]:
        raise InputError(f"A curve needs 4 training documents, and there are {len(annotated)}.")
    print(*corpus.summaries.values(), sep="\n")
    random.Random(options.seed).shuffle(annotated)
    points = []
    with locked(folder):
        for share in SHARES:
            docs, name = annotated[: round(share * len(annotated))], f"model-{round(100 * share)}"
            part = Corpus(corpus.parts | {"train": docs}, corpus.options)
            run = prepare_run(part, options, folder / name)
            try:
                scores = run.train().scores
                points.append(Point(len(docs), scores["overall"]["f"], scores["f1_interval"]))
            except NothingLearned:
                if options.base:  # whose score would not be 0
                    raise
                points.append(Point(len(docs), 0.0, None))
        rows = [point._asdict() for point in points]
        write_text(folder / "curve.json", srsly.json_dumps(rows, indent=2))
        figure = figures.Figure(figsize=(5, 3.5), layout="constrained")
        _plot(figure.subplots(), points)
        with replacing(folder / "curve.png") as partial:
            figure.savefig(partial)
    return points


def _plot(axes: Any, points: list[Point]) -> None:
    sizes = [point.documents for point in points]
    axes.plot(sizes, [100 * point.f1 for point in points], marker="o")
    lows, highs = zip(*(point.interval or [point.f1] * 2 for point in points), strict=True)
    axes.fill_between(sizes, [100 * low for low in lows], [100 * h for h in highs], alpha=0.15)
    axes.set(xlabel="Training documents", ylabel="F1, with its 95% interval", xticks=sizes)
    axes.spines[["top", "right"]].set_visible(False)
