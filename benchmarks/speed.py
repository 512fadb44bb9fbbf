"""Speed, latency, memory and F1 on raw GENIA test abstracts. See docs/performance.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import srsly

from .measure import MODEL, markdown_table
from .teach_cnn import TAUGHT
from .timing import COLUMNS, Results, System, format_rows, measure

ENCODER = "bare encoder"
SYSTEMS = {
    ENCODER: System(MODEL, encoder_alone=True),
    "spancat": System("training/genia-spancat/model-best", trains=True, is_baseline=True),
    "pnrnet, float32": System(MODEL, float32=True, trains=True),
    "pnrnet": System(MODEL, trains=True),
    "pnrnet, optimized": System("training/genia-cpu/optimized"),
    "spancat, CNN": System("training/genia-spancat_cnn/model-best", trains=True, is_baseline=True),
    "pnrnet, CNN": System("training/genia-cnn/model-best", trains=True),
    "pnrnet, optimized CNN": System("training/genia-cnn/optimized"),
    "pnrnet, taught CNN": System(TAUGHT),
}
RATIOS = [
    ("Words/s", "pnrnet", ENCODER),
    ("Words/s", "pnrnet, float32", ENCODER),
    ("Sentence, ms", "pnrnet", ENCODER),
    ("Sentence, ms", "pnrnet, float32", ENCODER),
    ("Words/s", "pnrnet, optimized", ENCODER),
    ("Sentence, ms", "pnrnet, optimized", ENCODER),
    ("Sentence, ms", "pnrnet, CNN", "spancat, CNN"),
    ("Sentence, ms", "pnrnet, optimized CNN", "spancat, CNN"),
    ("Training words/s", "pnrnet, CNN", "spancat, CNN"),
    ("Words/s", "pnrnet, taught CNN", "pnrnet"),
]


def format_ratios(results: Results) -> str:
    rows = [
        [
            f"{column}: {ours} against {other}",
            f"{results[ours][column] / results[other][column]:.2f}",
        ]
        for column, ours, other in RATIOS
        if column in results.get(ours, ()) and column in results.get(other, ())
    ]
    return markdown_table(["Measure", "Ratio"], rows)


def plot(results: Results, path: Path) -> None:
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
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-training", action="store_true", help="time only tagging")
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--plot", type=Path, default="metrics/speed.png")
    options = parser.parse_args()
    systems = {name: SYSTEMS[name] for name in options.only}
    if options.no_training:
        systems = {name: replace(each, trains=False) for name, each in systems.items()}
    if missing := {str(each.model) for each in systems.values() if not Path(each.model).exists()}:
        parser.error(f"{', '.join(sorted(missing))}: not found. docs/performance.md makes them.")
    results = measure(systems, Path("corpus/genia/test.spacy"), options.rounds, options.gpu_id)
    print(
        markdown_table(["System", *COLUMNS], format_rows(results)),
        format_ratios(results),
        sep="\n\n",
    )
    Path("metrics").mkdir(exist_ok=True)
    srsly.write_json("metrics/speed.json", results)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
