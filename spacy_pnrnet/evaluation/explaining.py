"""Explain a text, as a table and as a page."""

from pathlib import Path
from textwrap import shorten

from wasabi import table

from ..errors import InputError
from ..pipeline.loading import find_pnrnet, load_pipeline
from ..pipeline.recognizer.explanation import ExplainedWindow, explain
from ..util.files import require_apart, write_text
from .pages import render_explanation

# The page holds every head's attention for every query shown.
_MAX_CHARACTERS = 3000


def explain_text(model: str, text: str, *, html: Path | None, spans_key: str | None) -> str:
    if not 0 < len(text.strip()) <= _MAX_CHARACTERS:
        raise InputError(
            f"TEXT must have 1 to {_MAX_CHARACTERS:,} characters, and has {len(text.strip()):,}."
        )
    require_apart([html], [model])
    nlp = load_pipeline(model)
    if (pipe := find_pnrnet(nlp, spans_key)) is None:
        key = f" that writes to doc.spans[{spans_key!r}]" if spans_key else ""
        raise InputError(f"{model}: the pipeline has no pnrnet component{key}.")
    windows = list(explain(pipe, nlp(text)))
    if html is not None:
        write_text(html, render_explanation(f"How {model} read the text", windows))
    return "\n".join(map(_format, windows))


def _format(window: ExplainedWindow) -> str:
    rows = []
    for query in window.queries:
        cells = [
            f"{step.label} {step.score:.2f}"
            + (f" {shorten(step.text, 60)}" if step.changed or not number else "")
            for number, step in enumerate(query.steps)
        ]
        rows.append([*cells, ", ".join(["kept", *query.attributes]) if query.kept else "dropped"])
    if not rows:
        return f"{window.text}\n\nNo query is likely to be an entity.\n"
    header = [*window.stages, "Result"]
    return f"{window.text}\n{table(rows, header=header, divider=True, max_col=99)}"
