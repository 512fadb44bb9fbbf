"""The commands that train."""

from pathlib import Path
from typing import Any

import typer
from wasabi import table

from ..training.options import TrainOptions
from ..util.options import list_options
from .failure import plain_errors
from .shared_options import GOLD, READING, use_gpu, with_options

_OPTIONS = [*list_options(TrainOptions), *READING]


@with_options(_OPTIONS)
def train_command(
    data: Path = GOLD,
    output: Path = typer.Argument(..., help="The folder to save the pipeline in."),
    **options: Any,
) -> None:
    """Train a pipeline on annotated data. It also converts, splits, checks and scores."""
    from ..training.train import train

    use_gpu(options["gpu_id"])
    with plain_errors():
        train(data, output, **options)


@with_options(each for each in _OPTIONS if each.name not in ("hold_out", "folds", "version"))
def curve_command(
    data: Path = GOLD,
    output: Path = typer.Argument(..., help="A folder for the plot and the three pipelines."),
    **options: Any,
) -> None:
    """Plot a learning curve, by training on a quarter, a half and all of the train set."""
    from ..training.curve import learning_curve

    use_gpu(options["gpu_id"])
    with plain_errors():
        points = learning_curve(data, output, **options)
    rows = [
        [f"{size:,}", f"{100 * f1:.2f}", " to ".join(f"{100 * b:.1f}" for b in interval or ())]
        for size, f1, interval in points
    ]
    print(table(rows, header=["Training documents", "F1", "95% interval"], divider=True))
    print(f"The plot is {output / 'curve.png'}")
