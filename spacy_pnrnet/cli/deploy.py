"""The commands that put a trained pipeline to work."""

from pathlib import Path

import typer

from ..bulk.format import Format
from .failure import plain_errors


def predict_command(
    model: str = typer.Argument(..., help="A pipeline's folder or package name."),
    source: Path = typer.Argument(..., metavar="INPUT", help="A file or a folder."),
    output: Path = typer.Argument(..., metavar="OUTPUT", help="A file, or a folder for shards."),
    output_format: Format | None = typer.Option(None, help="Of the shards."),
    shard_size: int = typer.Option(10_000, min=1, help="The most records in a shard."),
    text_field: str = typer.Option("text", help="The key or column that holds the text."),
    encoding: str = typer.Option("utf-8", help="Of the text and JSONL files."),
    skip_bad: bool = typer.Option(False, "--skip-bad", help="Name bad records, and go on."),
    spans_key: str | None = typer.Option(None, help="By default the pnrnet's own, or else sc."),
    threshold: float | None = typer.Option(None, min=0, max=1, help="The lowest score kept."),
    n_process: int = typer.Option(1, min=1, help="How many processes, or Ray workers."),
    gpu_id: int = typer.Option(-1, help="The GPU to use, or -1 for the CPU."),
    ray: str | None = typer.Option(None, help='Run on Ray: "local", or the address of a cluster.'),
) -> None:
    """Tag a collection of text files, JSONL, DocBins or Parquet."""
    from ..bulk.inputs import Collection
    from ..bulk.predict import choose_format, predict
    from ..bulk.tagger import Task

    with plain_errors():
        collection = Collection(source, encoding, text_field)
        task = Task(
            model=model,
            collection=collection,
            form=choose_format(collection, output, output_format),
            spans_key=spans_key,
            threshold=threshold,
            skip_bad=skip_bad,
            gpu_id=gpu_id,
        )
        print(predict(task, output, workers=n_process, shard_size=shard_size, ray=ray))


def optimize_command(
    model: str = typer.Argument(..., help="A pipeline's folder or package name."),
    output: Path = typer.Argument(..., metavar="OUTPUT", help="The new pipeline's folder."),
    data: Path | None = typer.Option(None, help="Texts to compare on. A DocBin's gold gives F1."),
    tolerance: float = typer.Option(0.05, min=0, max=1, help="The most that the two may differ."),
    max_f1_loss: float = typer.Option(1.0, min=0, help="In points."),
    min_speedup: float = typer.Option(1.0, min=0, help="How many times as fast it must be."),
    min_proposal_score: float = typer.Option(0.0, min=0, max=1, help="Refine no span under this."),
    prune: float = typer.Option(0.0, min=0, max=0.9, help="The share of weights to remove."),
) -> None:
    """Write a copy of a pipeline whose encoder runs on ONNX Runtime with int8 weights."""
    from ..optimize.optimize import Tolerances, optimize

    allowed = Tolerances(disagreement=tolerance, f1_loss=max_f1_loss, speedup=min_speedup)
    with plain_errors():
        optimize(model, output, data, allowed, min_proposal_score, prune)
    print(f"Wrote {output}")
