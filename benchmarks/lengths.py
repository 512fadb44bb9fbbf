"""Plot F1 by mention length, from the scores that paper-tables and tune_spancat wrote."""

import argparse
from pathlib import Path
from typing import Any

import srsly
from matplotlib.figure import Figure

from .tune_spancat import tuned_scores

STYLES: dict[str, dict[str, Any]] = {
    "pnrnet": {"color": "#1558b0", "marker": "o", "zorder": 3},
    "Its proposals, L = 8": {"color": "#1558b0", "linestyle": ":"},
    "No refinement, L = 16": {"color": "#c26401", "marker": "^"},
    "spancat": {"color": "#777", "marker": "s"},
}


def read_scores(corpus: str) -> list[dict[str, Any]]:
    """Each system's scores by length, in the order of STYLES."""
    runs = Path("metrics", f"{corpus}-cpu")
    whole = srsly.read_json(runs / "seed-0.json")
    unrefined = srsly.read_json(runs / "decoder_depth-0-pyramid_depth-16-seed-0.json")
    systems = [whole, whole["proposals"], unrefined, srsly.read_json(tuned_scores(corpus))]
    return [system["by_length"] for system in systems]


def plot(corpora: list[str]) -> Figure:
    figure = Figure(figsize=(4.6 * len(corpora), 3.6), layout="constrained")
    panels = figure.subplots(1, len(corpora), sharey=True, squeeze=False)[0]
    for axes, corpus in zip(panels, corpora, strict=True):
        for (name, style), rows in zip(STYLES.items(), read_scores(corpus), strict=True):
            lengths = [f"{length}\n({row['gold']})" for length, row in rows.items()]
            axes.plot(lengths, [100 * row["f"] for row in rows.values()], label=name, **style)
        axes.set(title=corpus, xlabel="Words (gold mentions)")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="F1")
    panels[0].legend(frameon=False, loc="lower left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--plot", type=Path, default="metrics/lengths.png")
    options = parser.parse_args()
    try:
        plot(options.corpora).savefig(options.plot, dpi=110)
    except ValueError as error:
        parser.error(f"{error}. Run paper-tables and benchmarks.tune_spancat first.")


if __name__ == "__main__":
    main()
