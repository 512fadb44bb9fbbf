"""`spacy pnrnet`. Every `spacy` command imports this, so each defers its own imports."""

from pathlib import Path

import typer
from spacy.cli import app

from ..errors import InputError
from ..formats.options import Empty, Misaligned, Options, TokenizerKind, Unit
from .deploy import optimize_command, predict_command
from .failure import plain_errors

pnrnet_cli = typer.Typer(name="pnrnet", help="Nested named entities.", no_args_is_help=True)
app.add_typer(pnrnet_cli)


@pnrnet_cli.command("convert")
def convert_command(
    source: Path = typer.Argument(..., metavar="INPUT", help="A file, folder or archive."),
    output: Path = typer.Argument(..., metavar="OUTPUT", help="The .spacy file to write."),
    format_name: str | None = typer.Option(None, "--format", help="Detected if not given."),
    lang: str = typer.Option("en", help="The language, whose tokenizer cuts the text."),
    encoding: str = typer.Option("utf-8", help="Of the text files."),
    offsets: Unit | None = typer.Option(None, help="What offsets count, if the file cannot say."),
    annotators: str | None = typer.Option(None, help="union, majority, or one person's name."),
    layer: str | None = typer.Option(None, help="Which spans, in a file that has several kinds."),
    text_field: str | None = typer.Option(None, help="The JSON key that holds the text."),
    empty: Empty = typer.Option(Empty.GOLD, help="What a text with no spans is."),
    misaligned: Misaligned | None = typer.Option(
        None, help="What to do with a span whose edge is inside a token. By default, widen it."
    ),
    part: str | None = typer.Option(None, help="GENIA's train, dev or test part."),
    spans_key: str = typer.Option("sc", help="Where in doc.spans the gold goes."),
    tokenizer: TokenizerKind | None = typer.Option(
        None, help='fine also cuts "hepatitis B." before the stop, and words at brackets.'
    ),
) -> None:
    """Convert annotations to a DocBin for training."""
    from ..corpus.convert import convert, load_records

    options = Options(
        format=format_name,
        lang=lang,
        tokenizer=tokenizer,
        encoding=encoding,
        offsets=offsets,
        annotators=annotators,
        layer=layer,
        text_field=text_field,
        empty=empty,
        misaligned=misaligned,
        part=part,
        spans_key=spans_key,
    )
    with plain_errors():
        if output.suffix != ".spacy":
            raise InputError(f"{output}: spaCy reads a corpus only if its name ends in .spacy.")
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output}: the output would replace the input. Name another file.")
        print(*convert({output: load_records([source], options)}, options, source=source))


@pnrnet_cli.command("check")
def check_command(
    data: list[Path] = typer.Argument(..., help="The .spacy files, training data first."),
    config: Path | None = typer.Option(None, help="The config whose L and K to check against."),
    corpus: str | None = typer.Option(None, help="Print the paper's counts for this corpus too."),
    lang: str | None = typer.Option(None, help="By default the one converted for, or else en."),
    spans_key: str = typer.Option("sc", help="Where in doc.spans the gold is."),
) -> None:
    """Show what is in the data, and what would go wrong in training."""
    from .check import check

    with plain_errors():
        tables, problems = check(data, config=config, corpus=corpus, lang=lang, spans_key=spans_key)
    print(tables)
    print("\n".join(f"Warning: {problem}" for problem in problems) or "No problems found.")


@pnrnet_cli.command("evaluate")
def evaluate_command(
    model: str = typer.Argument(..., help="A pipeline's folder or package name."),
    data: Path = typer.Argument(..., help="A .spacy file of gold, or a folder of them."),
    output: Path | None = typer.Option(None, help="Also write the scores to this JSON file."),
    html: Path | None = typer.Option(None, help="Also write an error report to this page."),
    spans_key: str | None = typer.Option(None, help="By default the pnrnet's own, or else sc."),
    gpu_id: int = typer.Option(-1, help="The GPU to use, or -1 for the CPU."),
) -> None:
    """Score a pipeline overall, and by label, length, nesting and depth."""
    from .evaluate import evaluate, format_scores

    with plain_errors():
        scores = evaluate(model, data, spans_key, output=output, html=html, gpu_id=gpu_id)
    print(format_scores(scores))


@pnrnet_cli.command("explain")
def explain_command(
    model: str = typer.Argument(..., help="A pipeline's folder or package name."),
    text: str = typer.Argument(..., help="A few sentences."),
    html: Path | None = typer.Option(None, help="Also write a page, which adds the attention."),
    spans_key: str | None = typer.Option(None, help="Which pnrnet, if there are several."),
) -> None:
    """Show the proposals, and what each decoder layer made of them."""
    from .explain import explain_text

    with plain_errors():
        print(explain_text(model, text, html=html, spans_key=spans_key))


pnrnet_cli.command("predict")(predict_command)
pnrnet_cli.command("optimize")(optimize_command)
