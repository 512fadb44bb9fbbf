"""The arguments that several commands share, and flags that are derived from the option models."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import StrEnum
from inspect import Parameter, signature
from typing import Any, TypeVar, get_args

import typer
from typer.core import TyperCommand

from ..data.records.options import CONVERSION, FILES, GOLD_SPANS, Options
from ..util.options import Option, list_options
from .failure import plain_errors

Command = TypeVar("Command", bound=Callable)


def use_gpu(gpu_id: int | None) -> int | None:
    from ..pipeline.device import share_gpu_with_spacy

    with plain_errors():
        share_gpu_with_spacy(gpu_id)
    return gpu_id


MODEL = typer.Argument(..., help="A trained pipeline's folder or package name.")
GOLD = typer.Argument(..., help="Annotated data: a file, folder or archive, in any format.")
GPU_ID = typer.Option(-1, callback=use_gpu, help="The number of the GPU to use, or -1 for the CPU.")
SPANS_KEY = typer.Option(None, help="The key in doc.spans. By default pnrnet's own, or else sc.")

READING = [each for each in list_options(Options) if each.group]
READING_TOKENS = [each for each in READING if each.group != CONVERSION]
READING_TEXTS = [each for each in READING if each.group == FILES]
READING_GOLD = [each for each in READING if each.group in (FILES, GOLD_SPANS)]


class GroupedCommand(TyperCommand):
    """spaCy turns off Typer's rich help, and its plain help has no groups."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for each in self.get_params(ctx):
            if record := each.get_help_record(ctx):
                usual = f"{each.param_type_name.title()}s"
                groups[getattr(each, "rich_help_panel", None) or usual].append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def with_options(options: Iterable[Option]) -> Callable[[Command], Command]:
    """Give a command a flag for each option. The values arrive in its `**keywords`."""

    def add(command: Any) -> Any:
        own = [p for p in signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        own += [_as_flag(each) for each in options if each.group]
        command.__signature__ = signature(command).replace(parameters=own)
        command.__annotations__ = {each.name: each.annotation for each in own}
        return command

    return add


def _as_flag(option: Option) -> Parameter:
    kind: Any = str
    for each in (option.annotation, *get_args(option.annotation)):
        if each in (bool, int, float) or (isinstance(each, type) and issubclass(each, StrEnum)):
            kind = each
    note = f" By default {option.default}." if option.default else ""
    note += " Repeatable." if option.is_repeatable else ""
    flag = typer.Option(
        False if kind is bool else None,
        f"--{option.name.replace('_', '-')}",
        help=option.description + note,
        show_default=False,
        rich_help_panel=option.group,
    )
    annotation = (list[str] if option.is_repeatable else kind) | None
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=flag, annotation=annotation)
