"""`spacy pnrnet`. Every `spacy` command imports this, so each defers its own imports."""

import typer
from spacy.cli import app

from ..util.printing import printing_any_text
from .data import check_command, convert_command
from .scoring import doubt_command, evaluate_command, explain_command
from .shared_options import GroupedCommand
from .tagging import optimize_command, predict_command, redact_command, select_command
from .training import curve_command, train_command

pnrnet_cli = typer.Typer(name="pnrnet", help="Nested named entities.", no_args_is_help=True)
app.add_typer(pnrnet_cli)


@pnrnet_cli.callback()
def _before_any_command(context: typer.Context) -> None:
    context.with_resource(printing_any_text())


for command in (
    *(train_command, predict_command, redact_command, evaluate_command, convert_command),
    *(
        check_command,
        select_command,
        doubt_command,
        curve_command,
        explain_command,
        optimize_command,
    ),
):
    pnrnet_cli.command(command.__name__.removesuffix("_command"), cls=GroupedCommand)(command)
