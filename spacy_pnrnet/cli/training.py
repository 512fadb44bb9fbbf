"""The commands that train."""

from pathlib import Path
from typing import Any

import typer
from spacy.cli._util import parse_config_overrides
from wasabi import table

from .failure import plain_errors
from .shared_options import CHOICES, GOLD, SPANS, TOKENS, use_gpu, with_options

_OPTIONS = ("dev", "group", "recipe", *CHOICES, *TOKENS, "misaligned", "partial", *SPANS)
_GPU_ID = typer.Option(
    None, callback=use_gpu, help="-1 for the CPU. By default the first GPU, if one works."
)


@with_options(*_OPTIONS, "hold_out", "folds")
def train_command(
    data: Path = GOLD,
    output: Path = typer.Argument(..., help="The pipeline's folder."),
    version: str | None = typer.Option(None, help="The pipeline's. By default, the time in UTC."),
    gpu_id: int | None = _GPU_ID,
    **options: Any,
) -> None:
    """Convert, split, check, train and report, from an export to a pipeline."""
    from ..training.train import train

    with plain_errors():
        train(data, output, version=version, gpu_id=gpu_id, overrides=_recipe(options), **options)


@with_options(*_OPTIONS)
def curve_command(
    data: Path = GOLD,
    output: Path = typer.Argument(..., help="A folder for the plot and the three pipelines."),
    gpu_id: int | None = _GPU_ID,
    **options: Any,
) -> None:
    """Train on a quarter, a half and all of the data, to show what more would bring."""
    from ..pipeline.device import choose_device
    from ..training.curve import learning_curve
    from ..training.options import Choices

    with plain_errors():
        given = {name: options.pop(name) for name in CHOICES}
        choices = Choices(**given, overrides=_recipe(options), device=choose_device(gpu_id))
        points = learning_curve(data, output, choices, **options)
    rows = [
        [f"{size:,}", f"{100 * f1:.2f}", " to ".join(f"{100 * b:.1f}" for b in interval or ())]
        for size, f1, interval in points
    ]
    print(table(rows, header=["Training documents", "F1", "95% interval"], divider=True))
    print(f"The plot is {output / 'curve.png'}")


def _recipe(options: dict[str, Any]) -> dict[str, Any]:
    given = [f"--recipe.{change}" for change in options.pop("recipe") or ()]
    return parse_config_overrides(given, env_var=None)
