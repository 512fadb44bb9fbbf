"""The commands that read gold and need no pipeline."""

from pathlib import Path
from typing import Any

import typer

from ..data.records.options import Format
from ..errors import InputError
from ..training.options import TrainOptions
from ..util.options import list_options
from .failure import plain_errors
from .shared_options import READING, READING_TOKENS, with_options


@with_options([*READING, *(each for each in list_options(TrainOptions) if each.name == "group")])
def convert_command(
    source: Path = typer.Argument(..., metavar="INPUT", help="A file, folder or archive."),
    output: Path = typer.Argument(
        ..., metavar="OUTPUT", help="A file, or a folder for train, dev and test sets."
    ),
    spans_key: str = typer.Option("sc", help="The key in doc.spans to put the annotations under."),
    output_format: Format | None = typer.Option(None, help="By default, OUTPUT's suffix decides."),
    force: bool = typer.Option(False, "--force", help="Overwrite output that is not .spacy."),
    **options: Any,
) -> None:
    """Convert annotations to .spacy files for training, or to another format."""
    from ..api import read, write
    from ..data.corpus.convert import convert_data
    from ..data.records.sources import list_files
    from ..util.files import require_apart

    with plain_errors():
        if output_format in (None, Format.SPACY) and output.suffix not in (".jsonl", ".csv"):
            print(*convert_data(source, output, spans_key=spans_key, **options), sep="\n")
            return
        given = {name: value for name, value in options.items() if value is not None}
        if "group" in given:
            raise InputError(f"{output}: --group is for a split, which is written as DocBins.")
        require_apart([output], [source, *list_files(source)])
        write(read(source, **given), output, output_format, force=force)


@with_options(READING_TOKENS)
def check_command(
    data: list[Path] = typer.Argument(..., help="Annotated data, with the train set first."),
    config: Path | None = typer.Option(None, help="A .cfg file whose limits to check against."),
    corpus: str | None = typer.Option(None, help="Also show the paper's counts, as for ace04."),
    spans_key: str = typer.Option("sc", help="The key in doc.spans to read in a .spacy file."),
    **reading: Any,
) -> None:
    """Print statistics of annotated data, and warn of what would go wrong in training."""
    from ..training.data_check import check, format_problems

    with plain_errors():
        tables, problems = check(data, config=config, corpus=corpus, spans_key=spans_key, **reading)
    print(tables, format_problems(problems), sep="\n")
