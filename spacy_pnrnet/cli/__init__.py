"""`spacy pnrnet`. Every `spacy` command imports this, so each defers its own imports."""

import typer
from spacy.cli import app

from ..util.printing import printing_any_text
from .data import check_command, convert_command
from .scoring import doubt_command, evaluate_command, explain_command
from .tagging import optimize_command, predict_command, select_command
from .training import curve_command, train_command

pnrnet_cli = typer.Typer(name="pnrnet", help="Nested named entities.", no_args_is_help=True)
app.add_typer(pnrnet_cli)


@pnrnet_cli.callback()
def _before_any_command(context: typer.Context) -> None:
    context.with_resource(printing_any_text())


pnrnet_cli.command("train")(train_command)
pnrnet_cli.command("predict")(predict_command)
pnrnet_cli.command("evaluate")(evaluate_command)
pnrnet_cli.command("convert")(convert_command)
pnrnet_cli.command("check")(check_command)
pnrnet_cli.command("select")(select_command)
pnrnet_cli.command("doubt")(doubt_command)
pnrnet_cli.command("curve")(curve_command)
pnrnet_cli.command("explain")(explain_command)
pnrnet_cli.command("optimize")(optimize_command)
