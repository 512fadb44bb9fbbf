"""The self-contained HTML pages. Users' text reaches them escaped, or as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..mentions import Mention
from .mistakes import Mistakes, Passage, Verdict
from .tables import describe_scores


def render_report(title: str, scores: Mapping[str, Any], mistakes: Mistakes) -> str:
    return _render(
        "report.html",
        title=title,
        scores=scores,
        notes=list(describe_scores(scores)),
        errors={kind: mistakes.verdicts[kind] for kind in Verdict if kind is not Verdict.CORRECT},
        confusions=mistakes.confusions,
        passages=[_describe(passage) for passage in mistakes.passages],
    )


def render_explanation(title: str, windows: Sequence[Mapping[str, Any]]) -> str:
    return _render("explanation.html", title=title, windows=windows)


def render_doubts(title: str, doubts: Sequence[Any]) -> str:
    return _render("doubts.html", title=title, doubts=doubts)


def _describe(passage: Passage) -> dict[str, Any]:
    def span(mention: Mention, kind: Verdict) -> tuple[int, int, str, str]:
        return mention.start - passage.start, mention.end - passage.start, mention.label, kind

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
