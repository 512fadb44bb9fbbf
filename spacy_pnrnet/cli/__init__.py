"""`spacy pnrnet`. Every `spacy` command imports this, so each defers its own imports."""

from pathlib import Path

import typer
from spacy.cli import app

from ..corpus.docs import Misaligned
from .failure import plain_errors

pnrnet_cli = typer.Typer(name="pnrnet", help="Nested named entities.", no_args_is_help=True)
app.add_typer(pnrnet_cli)


@pnrnet_cli.command("convert")
def convert_command(
    source: Path = typer.Argument(..., metavar="INPUT", help="The annotations."),
    output: Path = typer.Argument(..., metavar="OUTPUT", help="The .spacy file to write."),
    format_name: str | None = typer.Option(
        None, "--format", help="jsonl, columns, conllu, genia or genia-tokens. Detected if not given."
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
                records, output, source=source, lang=lang, spans_key=spans_key, misaligned=misaligned
            )
        )
