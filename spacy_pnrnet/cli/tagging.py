"""The commands that put a trained pipeline to work."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..data.records.options import Format, Options
from ..deploy.passages import MAX_CHARS
from ..deploy.styles import Style
from ..util.options import split_names
from .failure import plain_errors
from .shared_options import GPU_ID, MODEL, READING_TEXTS, SPANS_KEY, with_options

if TYPE_CHECKING:
    from ..deploy.tagger import Task

_INPUT = typer.Argument(..., metavar="INPUT", help="The texts: a file, folder or archive.")
_OUTPUT = typer.Argument(..., metavar="OUTPUT", help="A file, or a folder to write shards to.")
_SHARD_SIZE = typer.Option(10_000, min=1, help="The maximum number of records in a shard.")
_WORKERS = typer.Option(1, min=1, help="The number of processes, or of Ray workers.")
_RAY = typer.Option(None, help='Run on Ray: "local", or the address of a cluster.')
_FORMAT = typer.Option(None, help="The format to write. By default, OUTPUT's suffix decides.")
_FORCE = typer.Option(False, "--force", help="Overwrite OUTPUT if it exists.")
_THRESHOLD = typer.Option(None, min=0, max=1, help="Override the score threshold, for every label.")


def _make_task(source: Path, reading: dict[str, Any], **settings: Any) -> "Task":
    from ..deploy.inputs import Collection
    from ..deploy.tagger import Task

    options = Options.of(**reading)
    collection = Collection(source, options)
    collection.require_texts()
    return Task(collection=collection, form=Format.JSONL, skip_bad=options.skip_bad, **settings)


@with_options(READING_TEXTS)
def predict_command(
    model: str = MODEL,
    source: Path = _INPUT,
    output: Path = _OUTPUT,
    output_format: Format | None = _FORMAT,
    force: bool = _FORCE,
    shard_size: int = _SHARD_SIZE,
    spans_key: str | None = SPANS_KEY,
    threshold: float | None = _THRESHOLD,
    n_process: int = _WORKERS,
    gpu_id: int = GPU_ID,
    ray: str | None = _RAY,
    **reading: Any,
) -> None:
    """Run a trained pipeline on many texts, and write the mentions that it finds."""
    from ..deploy.predict import predict

    settings = {"model": model, "spans_key": spans_key, "threshold": threshold, "gpu_id": gpu_id}
    with plain_errors():
        task = _make_task(source, reading, **settings)
        print(predict(task, output, output_format, n_process, shard_size, ray, force))


@with_options(READING_TEXTS)
def redact_command(
    model: str = MODEL,
    source: Path = _INPUT,
    output: Path = _OUTPUT,
    style: Style = typer.Option(Style.LABEL, help="Write [PER], asterisks, or [PER_1]."),
    redact: str = typer.Option("", help="The labels to hide: A,B. By default as in training."),
    keep_fields: str = typer.Option("", help="Fields to copy unredacted, as in id,file."),
    output_format: Format | None = typer.Option(
        None, metavar="<jsonl|csv|parquet>", help="By default, the suffix of OUTPUT decides."
    ),
    force: bool = _FORCE,
    shard_size: int = _SHARD_SIZE,
    spans_key: str | None = SPANS_KEY,
    threshold: float | None = _THRESHOLD,
    n_process: int = _WORKERS,
    gpu_id: int = GPU_ID,
    ray: str | None = _RAY,
    **reading: Any,
) -> None:
    """Replace the mentions in many texts by placeholders, and write JSONL, CSV or Parquet."""
    from ..deploy.predict import predict
    from ..deploy.redaction import Redaction

    settings = {"model": model, "spans_key": spans_key, "threshold": threshold, "gpu_id": gpu_id}
    with plain_errors():
        redaction = Redaction(style, split_names(redact), split_names(keep_fields))
        task = _make_task(source, reading, redaction=redaction, **settings)
        print(predict(task, output, output_format, n_process, shard_size, ray, force))


@with_options(READING_TEXTS)
def select_command(
    model: str = MODEL,
    pool: Path = typer.Argument(..., help="The texts to choose from: a file, folder or archive."),
    output: Path = typer.Argument(..., help="A file, or a folder for brat or INCEpTION."),
    count: int = typer.Option(25, min=1, help="How many texts to select."),
    exclude: list[Path] = typer.Option([], help="Texts that must not be selected. Repeatable."),
    max_chars: int = typer.Option(
        MAX_CHARS, min=0, help="Divide longer texts into paragraphs. 0 keeps every text whole."
    ),
    output_format: Format | None = _FORMAT,
    force: bool = _FORCE,
    spans_key: str | None = SPANS_KEY,
    threshold: float | None = _THRESHOLD,
    gpu_id: int = GPU_ID,
    **reading: Any,
) -> None:
    """Select the texts or paragraphs that are most worth annotating next, and tag them."""
    from ..data.formats.writing import format_of
    from ..deploy.select import select

    with plain_errors():
        task = _make_task(
            pool, reading, model=model, spans_key=spans_key, threshold=threshold, gpu_id=gpu_id
        )
        task = replace(task, form=format_of(output, output_format))
        print(select(task, output, count=count, exclude=exclude, max_chars=max_chars, force=force))


def optimize_command(
    model: str = MODEL,
    output: Path = typer.Argument(..., metavar="OUTPUT", help="The new pipeline's folder."),
    data: Path | None = typer.Option(None, help="Texts to compare the copy and original on."),
    tolerance: float = typer.Option(0.05, min=0, max=1, help="How much the two may disagree."),
    max_f1_loss: float = typer.Option(1.0, min=0, help="How many F1 points the copy may lose."),
    min_speedup: float = typer.Option(1.0, min=0, help="How many times as fast the copy must be."),
    min_proposal_score: float = typer.Option(0.0, min=0, max=1, help="Skip proposals under this."),
) -> None:
    """Write a faster copy of a pipeline for ONNX Runtime, with int8 transformer weights."""
    from ..deploy.optimize.optimize import Tolerances, optimize

    allowed = Tolerances(disagreement=tolerance, f1_loss=max_f1_loss, speedup=min_speedup)
    with plain_errors():
        optimize(model, output, data, allowed, min_proposal_score)
    print(f"Wrote {output}")
