"""Write the manual's Python and command reference from the code: python -m scripts.reference"""

import re
from collections.abc import Iterable, Iterator, Sequence
from inspect import Parameter, Signature, getdoc, isclass, signature
from pathlib import Path
from typing import Any

from typer.main import get_command

import spacy_pnrnet as pnr
from spacy_pnrnet.cli import pnrnet_cli
from spacy_pnrnet.cli.shared_options import READING
from spacy_pnrnet.pipeline.linker import Linker
from spacy_pnrnet.pipeline.recognizer.component import NestedEntityRecognizer

_NOTE = "<!-- Written by `python -m scripts.reference`. Edit the docstrings and options. -->"
_FUNCTIONS = "train load mentions redact evaluate read write to_json render find_parents"
_NAMES = [*_FUNCTIONS.split(), "set_coverage", "Mention", "InputError"]
_COMPONENTS = {
    "The recognizer": (
        "pnrnet",
        NestedEntityRecognizer,
        "attributes shape redaction add_terms add_label add_labels_from propose",
    ),
    "The linker": ("pnrnet_linker", Linker, "add_terms replace_terms learn choose_threshold"),
}
_ARGUMENT = re.compile(r"^((?:\w+, )*\w+): ", re.MULTILINE)
_READING_NAMES = {each.name for each in READING}
_READING_LINK = "[options for reading data](commands.md#options-for-reading-data)"
_MOST_SHOWN_ARGUMENTS = 14


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
    rows = ([f"`{key}`", text] for key, text in arguments.items() if key not in shared)
    yield _table(["Field" if isclass(thing) else "Argument", "Meaning"], rows)
    if shared:
        yield f"It also takes the {_READING_LINK} as keywords, with `_` in place of `-`."
    if returned:
        yield f"**Returns:** {' '.join(returned.split())}"


def render_python() -> Iterator[str]:
    yield "# Python"
    yield "After `import spacy_pnrnet as pnr`, these names are available."
    for name in _NAMES:
        yield f"## `{name}`"
        yield from _describe(f"pnr.{name}", getattr(pnr, name))
    for title, (factory, component, members) in _COMPONENTS.items():
        yield f"## {title}"
        yield f'`pipe = nlp.get_pipe("{factory}")` has these members, besides those of spaCy.'
        for name in members.split():
            yield f"### `{name}`"
            yield from _describe(f"pipe.{name}", getattr(component, name))


def _option_row(option: Any) -> list[str]:
    name = option.opts[0]
    name = name if name.startswith("-") else option.metavar or name.upper()
    meaning = option.help or ""
    if choices := getattr(option.type, "choices", None):
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    if option.default not in (None, False, "", []):
        meaning += f" By default {option.default}."
    return [f"`{name}`", meaning]


def render_commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "If a command gets bad input, it names the file, the record and the cause, and exits with "
        "an error code. No command writes over one of its own inputs."
    )
    commands = get_command(pnrnet_cli).commands  # type: ignore[attr-defined]
    for name, command in commands.items():
        own = [each for each in command.params if each.name not in _READING_NAMES]
        arguments = (row[0].strip("`") for row in map(_option_row, own) if row[0][1] != "-")
        yield f"## `{name}`"
        yield f"`spacy pnrnet {name} {' '.join(arguments)}`"
        yield command.help
        yield _table(["Argument", "Meaning"], map(_option_row, own))
        if shared := [f"`{each.opts[0]}`" for each in command.params if each not in own]:
            which = "all" if len(shared) == len(READING) else "these"
            listed = "" if which == "all" else f": {', '.join(shared)}"
            yield f"It also takes {which} {_READING_LINK}{listed}."
    yield "## Options for reading data"
    yield "[Formats](formats.md) explains when each of these is needed."
    reading = (each for each in commands["train"].params if each.name in _READING_NAMES)
    yield _table(["Option", "Meaning"], map(_option_row, reading))


def render_pages() -> dict[Path, str]:
    pages = {"python.md": render_python(), "commands.md": render_commands()}
    return {
        Path("docs", "reference", name): "\n\n".join(filter(None, [*parts, _NOTE])) + "\n"
        for name, parts in pages.items()
    }


if __name__ == "__main__":
    for path, page in render_pages().items():
        path.write_text(page, encoding="utf-8")
