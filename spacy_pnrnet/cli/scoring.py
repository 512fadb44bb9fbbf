"""The commands that compare a pipeline's output with gold, or explain it."""

from pathlib import Path
from typing import Any

import typer

from .failure import plain_errors
from .shared_options import GOLD, GPU_ID, MODEL, READING_GOLD, SPANS_KEY, with_options


@with_options(READING_GOLD)
def evaluate_command(
    model: str = MODEL,
    data: Path = GOLD,
    output: Path | None = typer.Option(None, help="Also write the scores to this JSON file."),
    html: Path | None = typer.Option(None, help="Also write an error report to this HTML file."),
    compare: str | None = typer.Option(None, help="A second pipeline, to compare with the first."),
    redact: str | None = typer.Option(None, help="Also score redaction of these labels: A,B."),
    include_trained: bool = typer.Option(
        False,
        "--include-trained",
        help="Also score the documents that the pipeline or its teacher was trained on.",
    ),
    spans_key: str | None = SPANS_KEY,
    gpu_id: int = GPU_ID,
    **reading: Any,
) -> None:
    """Score a pipeline overall, and by label, length, nesting, depth and identifier."""
    from ..evaluation.score_tables import format_scores
    from ..evaluation.scoring import evaluate

    with plain_errors():
        scores = evaluate(
            model,
            data,
            output=output,
            html=html,
            compare=compare,
            redact=redact,
            include_trained=include_trained,
            spans_key=spans_key,
            gpu_id=gpu_id,
            **reading,
        )
    print(format_scores(scores))


@with_options(READING_GOLD)
def doubt_command(
    model: str = MODEL,
    data: Path = GOLD,
    count: int = typer.Option(100, min=1, help="How many annotations to list."),
    html: Path | None = typer.Option(None, help="Also write the list to this HTML file."),
    spans_key: str | None = SPANS_KEY,
    gpu_id: int = GPU_ID,
    **reading: Any,
) -> None:
    """List the annotations that are most likely to be wrong or missing."""
    from ..evaluation.doubts import find_doubts, format_doubts

    with plain_errors():
        doubts = find_doubts(
            model, data, count=count, html=html, spans_key=spans_key, gpu_id=gpu_id, **reading
        )
    print(format_doubts(doubts))


def explain_command(
    model: str = MODEL,
    text: str = typer.Argument(..., help="The text to tag, of up to 3,000 characters."),
    html: Path | None = typer.Option(None, help="Also write an HTML page, with attention maps."),
    spans_key: str | None = typer.Option(None, help="Choose one of several pnrnets by its key."),
) -> None:
    """Show the spans that the network proposes for a text, and how each layer refines them."""
    from ..evaluation.explaining import explain_text

    with plain_errors():
        print(explain_text(model, text, html=html, spans_key=spans_key))
