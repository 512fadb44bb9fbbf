"""The commands that read gold and need no pipeline."""

from pathlib import Path
from typing import Any

import typer

from ..training.options import TrainOptions
from ..util.options import list_options
from .failure import plain_errors
from .shared_options import READING, READING_TOKENS, with_options


@with_options([*READING, *(each for each in list_options(TrainOptions) if each.name == "group")])
def convert_command(
    source: Path = typer.Argument(..., metavar="INPUT", help="A file, folder or archive."),
    output: Path = typer.Argument(
        ..., metavar="OUTPUT", help="A .spacy file, or a folder for train, dev and test."
    ),
    spans_key: str = typer.Option("sc", help="Where in doc.spans the gold goes."),
    **options: Any,
) -> None:
    """Convert annotations to DocBins for training."""
    from ..data.corpus.convert import convert_data

    with plain_errors():
        print(*convert_data(source, output, spans_key=spans_key, **options), sep="\n")


@with_options(READING_TOKENS)
def check_command(
    data: list[Path] = typer.Argument(..., help="Gold in any format, training data first."),
    config: Path | None = typer.Option(None, help="The config whose limits to check against."),
    corpus: str | None = typer.Option(None, help="Print the paper's counts for this corpus too."),
    spans_key: str = typer.Option("sc", help="Where in a DocBin's doc.spans the gold is."),
    **reading: Any,
) -> None:
    """Show what is in the data, and what would go wrong in training."""
    from ..training.data_check import check, format_problems

    with plain_errors():
        tables, problems = check(data, config=config, corpus=corpus, spans_key=spans_key, **reading)
    print(tables, format_problems(problems), sep="\n")
