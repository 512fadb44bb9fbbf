"""The self-contained HTML pages. Users' text reaches them escaped, or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.annotations.mentions import Mention
from ..pipeline.recognizer.explanation import ExplainedWindow
from .curves import Curves
from .leaks import Leak
from .mistakes import Mistakes, Passage, Verdict
from .score_tables import describe_leaks, describe_scores, look_up_rows, select_rows, tabulate_leaks


def render_report(
    title: str,
    scores: Mapping[str, Any],
    mistakes: Mistakes,
    curves: Curves | None = None,
    leaks: Sequence[Leak] = (),
) -> str:
    unused = {Verdict.CORRECT}
    if not scores["by_attribute"]:
        unused.add(Verdict.WRONG_ATTRIBUTE)
    if not scores["ids"] and not mistakes.verdicts[Verdict.WRONG_ID]:
        unused.add(Verdict.WRONG_ID)
    return fill_template(
        "report.html",
        title=title,
        scores=scores,
        leaks=leaks,
        rows={group: select_rows(scores, group) for group in ("", "label", "identifier")},
        look_up={group: look_up_rows(scores, group) for group in ("", "label", "identifier")},
        curves=curves.by_label() if curves else {},
        calibration=curves.calibration() if curves else [],
        notes=list(describe_scores(scores)),
        errors={kind: mistakes.verdicts[kind] for kind in Verdict if kind not in unused},
        confusions=mistakes.confusions,
        passages=[_describe(passage) for passage in mistakes.passages],
    )


def render_explanation(title: str, windows: Sequence[ExplainedWindow]) -> str:
    drawn = [
        asdict(window)
        | {"mentions": [describe_span(mention, "found") for mention in window.mentions]}
        for window in windows
    ]
    return fill_template("explanation.html", title=title, windows=drawn)


def render_doubts(title: str, doubts: Sequence[Any]) -> str:
    return fill_template("doubts.html", title=title, doubts=doubts)


def describe_span(mention: Mention, kind: str) -> list[Any]:
    """A mention as the list that spans.js expects."""
    details = [mention.gaps, [*mention.attribute_values, *filter(None, [mention.kb_id])]]
    return [mention.start, mention.end, mention.label, kind, *(details if any(details) else ())]


def _describe(passage: Passage) -> dict[str, Any]:
    def span(mention: Mention, kind: Verdict) -> list[Any]:
        return describe_span(mention.shifted(-passage.start), kind)

    return {
        "document": passage.document,
        "text": passage.text,
        "gold": [span(gold, kind) for kind, gold, _ in passage.outcomes if gold],
        "predicted": [span(found, kind) for kind, _, found in passage.outcomes if found],
    }


def fill_template(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(describe_leaks=describe_leaks, tabulate_leaks=tabulate_leaks)
    return environment
