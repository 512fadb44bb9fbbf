"""Write the manual's Python and command reference from the code: python -m scripts.reference"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import EnumType
from inspect import Parameter, Signature, getdoc, isclass, signature
from pathlib import Path
from typing import Any, get_args

from typer.main import get_command

import spacy_pnrnet as pnr
from spacy_pnrnet.cli import pnrnet_cli
from spacy_pnrnet.cli.shared_options import READING
from spacy_pnrnet.pipeline.linker import Linker
from spacy_pnrnet.pipeline.recognizer.component import NestedEntityRecognizer

from .reference_notes import COMMAND_NOTES, OPTION_NOTES, PYTHON_NOTES

_NOTE = "<!-- Written by `python -m scripts.reference`. Edit the docstrings, options or notes. -->"
_FUNCTIONS = "train load mentions redact evaluate read write to_json render find_parents"
_NAMES = [*_FUNCTIONS.split(), "set_coverage", "Mention", "InputError"]
_COMPONENTS = {
    "The recognizer": (
        "pipe",
        "pnrnet",
        NestedEntityRecognizer,
        "attributes shape redaction add_terms add_label add_labels_from propose",
    ),
    "The linker": (
        "linker",
        "pnrnet_linker",
        Linker,
        "add_terms replace_terms learn choose_threshold",
    ),
}
_ARGUMENT = re.compile(r"^((?:\w+, )*\w+): ", re.MULTILINE)
# Help is plain text. These parts of it get code font: a flag, a=b, a,b, doc.spans or [LABEL].
_CODE = re.compile(
    r"(?<![\w`-])(--[a-z-]+|[A-Za-z]+[=,][\w=,.-]*\w|doc\.spans|\[[A-Z_\d]+\])(?![\w`\"])"
)
_READING_NAMES = {each.name for each in READING}
_READING_LINK = "[options for reading data](commands.md#options-for-reading-data)"
_MOST_SHOWN_ARGUMENTS = 14


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _meaning(text: str, *more: str) -> str:
    return " ".join([_CODE.sub(r"`\1`", text), *more])


def _call(name: str, function: Any) -> str:
    own = signature(function).parameters.values()
    shown = [each.replace(annotation=Parameter.empty) for each in own if each.name != "self"]
    if len(shown) > _MOST_SHOWN_ARGUMENTS:
        shown = [each for each in shown if each.kind is not each.KEYWORD_ONLY]
        shown.append(Parameter("options", Parameter.VAR_KEYWORD))
    return f"`{name}{Signature(shown)}`"


def _describe(name: str, thing: Any) -> Iterator[str]:
    """A docstring has a summary, then lines of "argument: meaning", and last "RETURNS: "."""
    summary, *parts = _ARGUMENT.split(getdoc(thing) or "")
    arguments = dict(zip(parts[::2], parts[1::2], strict=True))
    returned = arguments.pop("RETURNS", None)
    if callable(thing) and not isclass(thing):
        yield _call(name, thing)
    yield summary.strip()
    shared = _READING_NAMES if arguments.keys() >= _READING_NAMES else set()
    notes = OPTION_NOTES if shared else {}
    rows = (
        [f"`{key.replace(', ', '`, `')}`", _meaning(text, notes.get(key, ""))]
        for key, text in arguments.items()
        if key not in shared
    )
    yield _table(["Field" if isclass(thing) else "Argument", "Meaning"], rows)
    if shared:
        yield (
            f"It also takes the {_READING_LINK} as keywords, with `_` in place of `-`. "
            "`labels` may also be a list, or a dict from old names to new ones."
        )
    if returned:
        yield f"**Returns:** {' '.join(returned.split())}"
    yield PYTHON_NOTES.get(name, "")


def render_python() -> Iterator[str]:
    yield "# Python"
    yield PYTHON_NOTES["pnr"]
    for name in _NAMES:
        yield f"## `{name}`"
        yield from _describe(f"pnr.{name}", getattr(pnr, name))
    for title, (variable, factory, component, members) in _COMPONENTS.items():
        yield f"## {title}"
        yield f'Get the component with `{variable} = nlp.get_pipe("{factory}")`.'
        yield PYTHON_NOTES[variable]
        for name in members.split():
            yield f"### `{name}`"
            yield from _describe(f"{variable}.{name}", getattr(component, name))


def _option_rows(command: Any) -> dict[str, list[str]]:
    """Choices come from the annotations, since Typer's own record of them varies by version."""
    rows, parameters = {}, signature(command.callback).parameters
    for option in command.params:
        flag, annotation = option.opts[0], parameters[option.name].annotation
        more = [
            f"One of `{'`, `'.join(kind)}`."
            for kind in (annotation, *get_args(annotation))
            if isinstance(kind, EnumType)
        ]
        if option.default not in (None, False, "", []):
            more.append(f"By default `{option.default}`.")
        if option.rich_help_panel:  # Only the options from the option models have a group.
            more.append(OPTION_NOTES.get(option.name, ""))
        shown = flag if flag.startswith("-") else option.metavar or flag.upper()
        rows[option.name] = [f"`{shown}`", _meaning(option.help or "", *more)]
    return rows


def _describe_command(name: str, command: Any, train: dict[str, list[str]]) -> Iterator[str]:
    rows = _option_rows(command)
    arguments = {key: row[0].strip("`") for key, row in rows.items() if row[0][1] != "-"}
    yield f"## `{name}`"
    yield f"`spacy pnrnet {name} {' '.join(arguments.values())}`"
    yield command.help
    yield COMMAND_NOTES[name]
    own = arguments if name == "curve" else (key for key in rows if key not in _READING_NAMES)
    yield _table(["Argument", "Meaning"], (rows[key] for key in own))
    shared = [row[0] for key, row in rows.items() if key in _READING_NAMES]
    if name == "curve":
        lacking = ", ".join(row[0] for key, row in train.items() if key not in rows)
        yield f"It also takes the options of [`train`](#train), except for these: {lacking}."
    elif len(shared) == len(READING):
        yield f"It also takes all the {_READING_LINK}."
    elif shared:
        yield f"It also takes these {_READING_LINK}: {', '.join(shared)}."


def render_commands() -> Iterator[str]:
    yield "# Commands"
    yield COMMAND_NOTES["pnrnet"]
    commands = get_command(pnrnet_cli).commands  # type: ignore[attr-defined]
    train = _option_rows(commands["train"])
    for name, command in commands.items():
        yield from _describe_command(name, command, train)
    yield "## Options for reading data"
    yield "Most files need none of these. [Formats](formats.md) explains when each one is needed."
    yield _table(["Option", "Meaning"], (train[each.name] for each in READING))


def render_pages() -> dict[Path, str]:
    pages = {"python.md": render_python(), "commands.md": render_commands()}
    return {
        Path("docs", "reference", name): "\n\n".join(filter(None, [*parts, _NOTE])) + "\n"
        for name, parts in pages.items()
    }


if __name__ == "__main__":
    for path, page in render_pages().items():
        path.write_text(page, encoding="utf-8")
