"""Nested named entity recognition for spaCy: `nlp.add_pipe("pnrnet")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .data.annotations.mentions import Mention
from .data.annotations.nesting import find_parents
from .data.annotations.span_groups import mentions, set_coverage
from .errors import InputError

if TYPE_CHECKING:
    from .api import read, to_json, write
    from .deploy.redaction import redact
    from .evaluation.rendering import render
    from .evaluation.scoring import evaluate
    from .pipeline.loading import load
    from .training.train import train

__all__ = [
    "InputError",
    "Mention",
    "evaluate",
    "find_parents",
    "load",
    "mentions",
    "read",
    "redact",
    "render",
    "set_coverage",
    "to_json",
    "train",
    "write",
]

# Every spaCy pipeline in the environment imports this package, and few of them need these.
_MODULES = {
    "read": ".api",
    "to_json": ".api",
    "write": ".api",
    "redact": ".deploy.redaction",
    "evaluate": ".evaluation.scoring",
    "render": ".evaluation.rendering",
    "load": ".pipeline.loading",
    "train": ".training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
