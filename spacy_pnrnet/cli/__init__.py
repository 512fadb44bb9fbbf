"""`spacy pnrnet`. Every `spacy` command imports this, so each defers its own imports."""

from pathlib import Path

import typer
from spacy.cli import app

from ..corpus.docs import Misaligned
from ..errors import InputError
from .failure import plain_errors

pnrnet_cli = typer.Typer(name="pnrnet", help="Nested named entities.", no_args_is_help=True)
app.add_typer(pnrnet_cli)


@pnrnet_cli.command("convert")
def convert_command(
    source: Path = typer.Argument(..., metavar="INPUT", help="The annotations."),
    output: Path = typer.Argument(..., metavar="OUTPUT", help="The .spacy file to write."),
    format_name: str | None = typer.Option(
        None,
        "--format",
        help="jsonl, columns, conllu, genia or genia-tokens. Detected if not given.",
    ),
    lang: str = typer.Option("en", help="The language, whose tokenizer cuts the text."),
    part: str | None = typer.Option(None, help="GENIA's train, dev or test part."),
    spans_key: str = typer.Option("sc", help="Where in doc.spans the gold goes."),
    misaligned: Misaligned = typer.Option(
        Misaligned.WIDEN, help="What to do with a span whose edge is inside a token."
    ),
) -> None:
    """Convert annotations to a DocBin for training."""
    from ..corpus.convert import convert
    from ..corpus.readers import read

    with plain_errors():
        records = read(source, format_name, part)
        print(
            convert(
                records,
                output,
                source=source,
                lang=lang,
                spans_key=spans_key,
                misaligned=misaligned,
            )
        )


@pnrnet_cli.command("evaluate")
def evaluate_command(
    model: str = typer.Argument(..., help="A pipeline's folder or package name."),
    data: Path = typer.Argument(..., help="A .spacy file of gold, or a folder of them."),
    output: Path | None = typer.Option(None, help="Also write the scores to this JSON file."),
    spans_key: str | None = typer.Option(None, help="By default the pnrnet's own, or else sc."),
    gpu_id: int = typer.Option(-1, help="The GPU to use, or -1 for the CPU."),
) -> None:
    """Score a pipeline overall, and by label, length and nesting."""
    import spacy
    import srsly

    from .evaluate import evaluate, format_scores

    with plain_errors():
        if gpu_id >= 0:
            try:
                spacy.require_gpu(gpu_id)
            except ValueError as error:
                raise InputError(f"--gpu-id {gpu_id}: {error}") from None
        scores = evaluate(model, data, spans_key)
        print(format_scores(scores))
        if output is not None:
            output.parent.mkdir(parents=True, exist_ok=True)
            srsly.write_json(output, scores)
