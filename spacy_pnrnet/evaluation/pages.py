"""The self-contained HTML pages. Users' text reaches them escaped, or as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..annotations.mentions import Mention
from ..pipeline.explanation import ExplainedWindow
from .mistakes import Mistakes, Passage, Verdict
from .score_tables import describe_scores, list_totals


def render_report(title: str, scores: Mapping[str, Any], mistakes: Mistakes) -> str:
    unused = {Verdict.CORRECT, *([] if scores["by_attribute"] else [Verdict.WRONG_ATTRIBUTE])}
    return _render(
        "report.html",
        title=title,
        scores=scores,
        totals={name: scores[name] for name in list_totals(scores)},
        notes=list(describe_scores(scores)),
        errors={kind: mistakes.verdicts[kind] for kind in Verdict if kind not in unused},
        confusions=mistakes.confusions,
        passages=[_describe(passage) for passage in mistakes.passages],
    )


def render_explanation(title: str, windows: Sequence[ExplainedWindow]) -> str:
    drawn = [
        asdict(window) | {"mentions": [_drawn(mention, "found") for mention in window.mentions]}
        for window in windows
    ]
    return _render("explanation.html", title=title, windows=drawn)


def render_doubts(title: str, doubts: Sequence[Any]) -> str:
    return _render("doubts.html", title=title, doubts=doubts)


def _drawn(mention: Mention, kind: str) -> list[Any]:
    """As spans.js takes it."""
    details = [mention.gaps, mention.attribute_values]
    return [mention.start, mention.end, mention.label, kind, *(details if any(details) else ())]


def _describe(passage: Passage) -> dict[str, Any]:
    def span(mention: Mention, kind: Verdict) -> list[Any]:
        return _drawn(mention.shifted(-passage.start), kind)

    return {
        "document": passage.document,
        "text": passage.text,
        "gold": [span(gold, kind) for kind, gold, _ in passage.outcomes if gold],
        "predicted": [span(found, kind) for kind, _, found in passage.outcomes if found],
    }


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(values)
