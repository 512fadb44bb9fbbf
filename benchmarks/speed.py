"""Speed, latency, memory and F1 on a corpus's test set. See docs/how/performance.md."""

import argparse
from dataclasses import replace
from pathlib import Path

import srsly

from .measure import markdown_table
from .timing import COLUMNS, Results, System, format_rows, measure

ENCODER = "bare encoder"
# Each folder is under training/, after the corpus's name and a hyphen.
SYSTEMS = {
    ENCODER: System("cpu/model-best", encoder_alone=True),
    "spancat": System("spancat/model-best", trains=True, is_baseline=True),
    "spancat, CNN": System("spancat_cnn/model-best", trains=True, is_baseline=True),
    "cpu": System("cpu/model-best", trains=True),
    "cpu, float32": System("cpu/model-best", float32=True, trains=True),
    "cpu, optimized": System("cpu/optimized"),
    "cnn": System("cnn/model-best", trains=True),
    "gpu": System("gpu/model-best"),
}
RATIOS = [
    (column, ours, other)
    for column in ("Words/s", "Sentence, ms")
    for ours, other in [
        *((name, ENCODER) for name in ("cpu", "cpu, float32", "cpu, optimized")),
        ("cpu", "spancat"),
        ("cnn", "spancat, CNN"),
    ]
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
            axes.scatter(*point, color="#777" if name.startswith("spancat") else "#1558b0")
            caption = name.replace(", ", ",\n")
            axes.annotate(caption, point, (0, 6), textcoords="offset points", ha="center")
    axes.set(xlabel="Words a second", ylabel="Test F1")
    axes.margins(0.25, 0.15)
    axes.set_xlim(left=-0.05 * axes.get_xlim()[1])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="gum")
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-training", action="store_true", help="time only tagging")
    parser.add_argument("--gpu-id", type=int, default=-1)
    parser.add_argument("--plot", type=Path, default="metrics/speed.png")
    options = parser.parse_args()
    systems = {
        name: replace(SYSTEMS[name], model=f"training/{options.corpus}-{SYSTEMS[name].model}")
        for name in options.only
    }
    if options.no_training:
        systems = {name: replace(each, trains=False) for name, each in systems.items()}
    if missing := {str(each.model) for each in systems.values() if not Path(each.model).exists()}:
        parser.error(f"{', '.join(sorted(missing))}: not found. See docs/how/performance.md.")
    gold = Path("corpus", options.corpus, "test.spacy")
    results = measure(systems, gold, options.rounds, options.gpu_id)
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
