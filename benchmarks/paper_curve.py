"""Dev F1 on GUM by epoch, for the two forms on the `cpu` encoder, and for their proposals.

Each point is at the threshold that suits it best. A finished curve is used again.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.util import load_config, registry

from spacy_pnrnet import evaluate
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.evaluation.threshold import THRESHOLDS, lowered_threshold, sweep_thresholds
from spacy_pnrnet.model.outputs.predictions import in_reading_order
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.network.decode import read_queries

from .measure import markdown_table, read_corpus, train_quietly

# Each has its shipped L and K.
FORMS: dict[str, dict[str, Any]] = {
    "paper": {
        "pyramid_depth": 16,
        "decoder_depth": 3,
        "boundary_smoothing": 0.0,
        "base_queries": 60,
        "queries_per_token": 0.0,
        "max_window_length": 256,
    },
    "anchored": {},
}
_KINDS = ("Its own proposal", "Another query's proposal", "A span that was not proposed")
COLOURS = {"paper": "#c26401", "anchored": "#1558b0"}


def score_stages(nlp: Language) -> list[float]:
    """The F1 of the whole network, and of its proposals."""
    pipe: Any = nlp.get_pipe("pnrnet")
    dev, figures = read_corpus("gum", "dev"), []
    for stage in (pipe.predict, pipe.propose):
        with lowered_threshold(pipe, THRESHOLDS[0]):
            found = zip(dev, stage(dev), strict=True)
        pairs = [(gold_mentions(doc), [s.to_mention(doc) for s in spans]) for doc, spans in found]
        figures.append(
            100 * max(score.fscore for score in sweep_thresholds(pairs, THRESHOLDS).values())
        )
    return figures


def refines(model: Path) -> bool:
    return load_config(model / "config.cfg")["components"]["pnrnet"]["model"]["decoder_depth"] > 0


def trace_queries(model: Path) -> list[list[str]]:
    """Whether the queries that name a mention keep their proposal's boundaries, and are right."""
    pipe: Any = spacy.load(model).get_pipe("pnrnet")
    longest, dev = get_shim(pipe.model).settings.longest_mention, read_corpus("gum", "dev")
    scores = pipe.model.predict(dev)
    gold = [{mention.key for mention in gold_mentions(doc)} for doc in dev]
    kinds: dict[str, list[bool]] = {name: [] for name in _KINDS}
    for output in scores.outputs:
        named, first = read_queries(output.layers[-1], longest), output.proposals
        is_left, is_right = (
            ours[:, :, None] == theirs[:, None]
            for ours, theirs in ((named.left, first.left), (named.right, first.right))
        )
        same = is_left & is_right & output.query_mask[:, None]
        kind = 2 - same.any(-1).long() - same.diagonal(dim1=1, dim2=2).long()
        starts = output.batch.starts[:, None]
        named = named._replace(left=starts + named.left, right=starts + named.right)
        for number, name in enumerate(_KINDS):
            chosen = output.query_mask & (named.scores >= pipe.threshold) & (kind == number)
            ordered = in_reading_order(named.select(chosen).to_numpy(), pipe.labels)
            found = pipe.read_spans(ordered, scores.layout)
            for doc, keys, spans in zip(dev, gold, found, strict=True):
                kinds[name] += [span.to_mention(doc).key in keys for span in spans]
    return [[name, f"{len(v):,}", f"{sum(v) / max(len(v), 1):.0%}"] for name, v in kinds.items()]


def by_length(model: Path) -> str:
    scores = evaluate(model, read_corpus("gum", "dev"))
    stages = {"The network": scores, "Its proposals": scores["proposals"]}
    rows = [
        [name, *(f"{100 * row['f']:.1f}" for row in stage["by_length"].values())]
        for name, stage in stages.items()
    ]
    return markdown_table(["The paper's F1 by length", *scores["by_length"]], rows)


@registry.callbacks("benchmarks.score_each_epoch.v1")
def make_scorer(path: str) -> Callable[[Language, dict[str, int]], None]:
    points: dict[int, list[float]] = {}

    def score(nlp: Language, progress: dict[str, int]) -> None:
        is_last = progress["step"] + 1 == nlp.config["training"]["max_steps"]
        finished = progress["epoch"] + is_last
        if finished > 1 and not points and Path(path).exists():  # a run that has resumed
            points.update((n, figures) for n, *figures in srsly.read_json(path) if n <= finished)
        if finished and finished not in points:
            points[finished] = score_stages(nlp)
            srsly.write_json(path, [[epoch, *figures] for epoch, figures in points.items()])

    return score


def measure(form: str, epochs: int, folder: Path) -> list[list[float]]:
    """Rows of an epoch and its two scores."""
    model = folder / f"{form}-{epochs}"
    curve = model.with_suffix(".json")
    if not model.exists():
        settings = {"form": form, **FORMS[form]}
        overrides = {f"components.pnrnet.model.{name}": value for name, value in settings.items()}
        scorer = {"@callbacks": "benchmarks.score_each_epoch.v1", "path": str(curve)}
        overrides["training.before_update"] = scorer
        train, dev = (read_corpus("gum", part) for part in ("train", "dev"))
        train_quietly(train, model, dev=dev, config="cpu", epochs=epochs, overrides=overrides)
    return srsly.read_json(curve)[:epochs]


def plot(curves: dict[str, list[list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for form, rows in curves.items():
        epochs, whole, proposals = zip(*rows, strict=True)
        axes.plot(epochs, whole, color=COLOURS[form], label=form)
        axes.plot(epochs, proposals, ":", color=COLOURS[form], label=f"{form}: its proposals")
    axes.set(xlabel="Epochs", ylabel="F1 on GUM's dev set")
    axes.locator_params("x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper", type=int, default=20, help="epochs, or 0 to leave it out")
    parser.add_argument("--anchored", type=int, default=6, help="the same")
    parser.add_argument("--plot", type=Path, default="metrics/paper-curve.png")
    parser.add_argument("--output", type=Path, default="training/paper-curve")
    options = parser.parse_args()
    epochs = {form: getattr(options, form) for form in FORMS}
    curves = {form: measure(form, count, options.output) for form, count in epochs.items() if count}
    best = {form: max(rows, key=lambda row: row[1]) for form, rows in curves.items()}
    rows = [[form, str(row[0]), f"{row[1]:.2f}", f"{row[2]:.2f}"] for form, row in best.items()]
    print(markdown_table(["Form", "Best epoch", "F1", "Its proposals"], rows))
    model = options.output / f"paper-{options.paper}"
    if options.paper and refines(model):
        header = ["The paper's query names", "Queries", "Right"]
        print("", markdown_table(header, trace_queries(model)), "", by_length(model), sep="\n")
    plot(curves, options.plot)


if __name__ == "__main__":
    main()
