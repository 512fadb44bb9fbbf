"""The paper's Tables 2, 5 and 6, run on any corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

from spacy.util import load_config
from wasabi import msg

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.stages.sequence import NothingLearned
from spacy_pnrnet.util.files import write_text

from .job import Job


class Row(NamedTuple):
    name: str
    settings: dict[str, Any]
    published: tuple[float, ...]  # F1, on each of the table's corpora


class Table(NamedTuple):
    title: str
    corpora: tuple[str, ...]
    rows: list[Row]


TABLES = {
    2: Table(
        "Ablations",
        ("ACE04", "GENIA"),
        [
            Row("Whole model", {}, (88.12, 81.85)),
            Row("Learned queries", {"queries": "learned"}, (83.42, 81.44)),
            Row("No refinement, L = 16", {"decoder_depth": 0, "pyramid_depth": 16}, (86.18, 81.65)),
            Row("Token-level keys", {"keys": "tokens"}, (86.99, 80.96)),
        ],
    ),
    5: Table(
        "The longest span enumerated",
        ("ACE04",),
        [
            Row(f"L = {depth}", {"pyramid_depth": depth}, (f1,))
            for depth, f1 in {8: 87.12, 12: 87.32, 16: 88.12, 20: 87.61, 24: 87.48}.items()
        ],
    ),
    6: Table(
        "Decoder layers",
        ("ACE04",),
        [
            Row(f"M = {depth}", {"decoder_depth": depth}, (f1,))
            for depth, f1 in {1: 87.31, 2: 87.76, 3: 88.12, 4: 87.06, 5: 86.97}.items()
        ],
    ),
}
# The whole model has these even if the config goes without, or its ablations would change nothing.
_WHOLE = {"keys": "spans"}
_MEASURES = {
    "Loc. F1": ("localisation", "f"),
    "Cls. F1": ("classification", "f"),
    "P": ("overall", "p"),
    "R": ("overall", "r"),
    "F1": ("overall", "f"),
}


def write_tables(
    job: Job, options: TrainOptions, numbers: Sequence[int], seeds: Sequence[int]
) -> None:
    if not set(numbers) <= TABLES.keys():
        raise InputError(f"--vars.tables takes any of {', '.join(map(str, TABLES))}.")
    lines = [
        f"# The paper's tables on {job.name}",
        "",
        f"Test scores: the mean over seeds {', '.join(map(str, seeds))}, ± the standard deviation.",
    ]
    for number in numbers:
        table = TABLES[number]
        header = ["", *_MEASURES, *(f"Published F1, {corpus}" for corpus in table.corpora)]
        lines += ["", f"## Table {number}: {table.title}", ""]
        lines += [_line(header), _line(["---"] * len(header))]
        for row in table.rows:
            runs = [_run(job, row.settings, replace(options, seed=seed)) for seed in seeds]
            learned = [run for run in runs if run]
            cells = [
                _cell([100 * run[a][b] for run in learned]) if all(runs) else "learned nothing"
                for a, b in _MEASURES.values()
            ]
            lines.append(_line([row.name, *cells, *(f"{f1:.2f}" for f1 in row.published)]))
    path = Path("metrics", f"{job.name}-tables.md")
    write_text(path, "\n".join(lines) + "\n")
    msg.good(f"Wrote {path}")


def _run(job: Job, settings: dict[str, Any], options: TrainOptions) -> dict[str, Any] | None:
    # Named by how it differs from the config, so that tables share the runs they have in common.
    configured = _WHOLE | load_config(job.config_path)["components"]["pnrnet"]["model"]
    wanted = _WHOLE | settings
    changes = {key: value for key, value in wanted.items() if configured.get(key) != value}
    parts = [f"{key}-{value}" for key, value in changes.items()]
    job = replace(job, variant="-".join([*parts, f"seed-{options.seed}"]))
    model = {f"components.pnrnet.model.{key}": value for key, value in changes.items()}
    run = job.run(replace(options, overrides=model))
    try:
        run.train()
    except NothingLearned:
        return None
    return job.report(run).scores


def _cell(values: list[float]) -> str:
    return f"{mean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"
