"""Scores as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from wasabi import table

from .bootstrap import FEWEST_FOR_INTERVAL, FEWEST_FOR_VERDICT

Rows = Mapping[str, Mapping[str, float]]


def describe_scores(scores: Mapping[str, Any]) -> Iterator[str]:
    """What a reader must know beside the figures, a sentence at a time."""
    yield f"Scored {scores['documents']:,} documents."
    if count := scores["unannotated_documents"]:
        yield f"Left out {count:,} that are unannotated."
    if count := scores["partial_documents"]:
        yield f"Left out {count:,} whose gold is partial."
    if count := scores["documents_with_some_labels"]:
        yield f"In {count:,}, only the labels that were annotated there count."
    if count := scores["skipped_records"]:
        yield f"Left out {count:,} records or files that `convert` would skip."
    seen, trained_on = scores["trained_on_documents"], "trained on, itself or through its teacher"
    if seen["scored"]:
        yield (
            f"That includes {seen['scored']:,} that the pipeline was {trained_on}, which inflates "
            "the scores."
        )
    elif seen["found"]:
        yield f"Left out {seen['found']:,} that the pipeline was {trained_on}."
    if labels := scores["unannotated_labels"]:
        yield f"Not scored, since this gold does not use them: {', '.join(labels)}."
    f1 = 100 * scores["overall"]["f"]
    if interval := scores["f1_interval"]:
        low, high = (100 * bound for bound in interval)
        yield f"F1 is {f1:.2f}, with a 95% interval of {low:.1f} to {high:.1f}."
    else:
        yield (
            f"F1 is {f1:.2f} here, and may be far from that elsewhere: an interval needs "
            f"{FEWEST_FOR_INTERVAL} documents with mentions."
        )
    for name, whose in (
        ("look_up", "The dictionary baseline's"),
        ("compared", "The other pipeline's"),
    ):
        if other := scores.get(name):
            yield f"{whose} is {100 * other['overall']['f']:.2f}."
            yield _describe_gain(other)
    if scores["ids"] and (count := scores["ids"]["gold_without_id"]):
        yield f"The identifiers' scores leave out {count:,} gold mentions that have none."


def _describe_gain(other: Mapping[str, Any]) -> str:
    if not other["gain_interval"]:
        return f"Telling which is better takes {FEWEST_FOR_VERDICT} documents with mentions."
    low, high = (100 * bound for bound in other["gain_interval"])
    verdict = "could be chance" if low <= 0 <= high else "is unlikely to be chance"
    return (
        f"The difference, {100 * other['gain']:+.2f}, has a 95% interval of {low:+.1f} to "
        f"{high:+.1f}, so it {verdict}."
    )


def select_rows(scores: Mapping[str, Any], group: str) -> Rows:
    """Those of one table, which may be none. The group "" is the totals."""
    if group == "identifier":
        ids = scores["ids"]
        return {"on found": ids["on_found"], "end to end": ids["end_to_end"]} if ids else {}
    if group:
        return scores.get(f"by_{group}", {})
    totals = ("overall", "localisation", "classification", "discontinuous")
    rows = {name: scores[name] for name in totals if name in scores}
    return {n: r for n, r in rows.items() if n != "discontinuous" or r["gold"] or r["predicted"]}


def look_up_rows(scores: Mapping[str, Any], group: str) -> Rows:
    return select_rows(scores["look_up"], group) if scores["look_up"] else {}


def _format_attributes(by_value: Mapping[str, Any]) -> str:
    lines = [
        [
            value,
            rows["end_to_end"]["gold"],
            *(f"{100 * rows['on_found'][measure]:.2f}" for measure in "prf"),
            f"{100 * rows['end_to_end']['f']:.2f}",
        ]
        for value, rows in by_value.items()
    ]
    header = ["Attribute", "Gold", "P on found", "R on found", "F1 on found", "F1 end to end"]
    aligns: Any = ["l"] + ["r"] * 5
    return table(lines, header=header, divider=True, aligns=aligns, max_col=60) if lines else ""


def format_scores(scores: dict[str, Any]) -> str:
    parts = [" ".join(describe_scores(scores)) + "\n"]
    for group in ("", "label", "identifier", "length", "nesting", "depth"):
        beside = {
            "Dictionary F1": look_up_rows(scores, group),
            "Proposals F1": select_rows(scores["proposals"], group) if scores["proposals"] else {},
        }
        beside = {name: rows for name, rows in beside.items() if rows}
        lines = [
            [name, row["gold"], *(f"{100 * row[measure]:.2f}" for measure in "prf")]
            + [f"{100 * rows[name]['f']:.2f}" if name in rows else "" for rows in beside.values()]
            for name, row in select_rows(scores, group).items()
        ]
        header = [group.capitalize(), "Gold", "P", "R", "F1", *beside]
        aligns: Any = ["l"] + ["r"] * (len(header) - 1)
        parts.append(table(lines, header=header, divider=True, aligns=aligns) if lines else "")
    return "".join(parts) + _format_attributes(scores["by_attribute"])
