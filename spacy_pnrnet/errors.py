"""Errors that are the user's to fix."""

from collections.abc import Collection, Iterable
from importlib import import_module
from textwrap import shorten
from typing import Any


class InputError(ValueError):
    """The ValueError for bad input. Commands print its message alone, with no traceback."""


def require_at_least(minimum: float, **settings: float) -> None:
    """Refuse any of the named settings that is below `minimum`."""
    for name, value in settings.items():
        if not value >= minimum:
            raise InputError(f"The setting `{name}` must be at least {minimum}, not {value}.")


def require_known_labels(named: Iterable[str], known: Collection[str], owner: str) -> None:
    """A misspelt label would leave its mentions unredacted."""
    for label in (label for label in named if label not in known):
        raise InputError(
            f"--redact names {label!r}, which is not among the {owner}'s labels: "
            f"{', '.join(sorted(known))}."
        )


def import_extra(module: str, extra: str) -> Any:
    """Import a module that only this extra installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f'This needs {module}. Run: pip install "spacy-pnrnet[{extra}]"') from None


def summarize(error: Exception) -> str:
    """Another library's error, as a sentence in one of ours."""
    text = shorten(str(error), 400, placeholder=" ...").rstrip(".")
    return f"{type(error).__name__}: {text}." if text else f"{type(error).__name__}."
