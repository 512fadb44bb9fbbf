"""Scores as text."""

from collections.abc import Iterator, Mapping, Sequence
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
    return format_table(header, lines)


def describe_leaks(redaction: Mapping[str, Any]) -> Iterator[str]:
    """The sentences that go with `tabulate_leaks`."""
    ours = redaction["pipeline"]["overall"]
    if ours["hidden_words"] < (redaction["min_recall"] or 0) * ours["words"]:
        yield "THE PROMISE DOES NOT HOLD ON THESE DOCUMENTS. Read the leaks, and annotate more."
    for side, name in (("pipeline", "The pipeline"), ("look_up", "The dictionary baseline")):
        if side in redaction:
            n = redaction[side]["overall"]
            yield (
                f"{name} leaves no leak in {n['clean_documents']:,} of the {n['documents']:,} "
                f"documents with identifiers, and hides {_share(n['all_hidden'], n['all_words'])} "
                "of all words."
            )
    yield f"The gold itself is {_share(ours['words'], ours['all_words'])} of all words."
    if len(redaction["pipeline"]["by_label"]) > 1:
        yield 'If you hide only one label, its recall is the one under "By own label".'


def tabulate_leaks(redaction: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for all labels together and for each."""
    ours, *theirs = (
        [("All", side["overall"]), *side["by_label"].items()]
        for side in filter(None, map(redaction.get, ("pipeline", "look_up")))
    )
    rows = [
        [
            name,
            f"{n['words']:,}",
            _share(n["hidden_words"], n["words"]),
            _share(n["hidden_by_own_label"], n["words"]) if place else "",
            f"{n['hidden_mentions']:,} of {n['mentions']:,}",
            *(_share(side[place][1]["hidden_words"], n["words"]) for side in theirs),
            *(f"{side[place][1]['hidden_mentions']:,}" for side in theirs),
        ]
        for place, (name, n) in enumerate(ours)
    ]
    header = ["Label", "Gold words", "Hidden", "By own label", "Whole mentions"]
    return header + ["Dictionary: hidden", "Whole"] * len(theirs), rows


def _share(part: int, whole: int) -> str:
    """Rounded down, so that a leak never shows as 100%."""
    return f"{1000 * part // whole / 10}%" if whole else ""


def format_leaks(redaction: Mapping[str, Any]) -> str:
    header, rows = tabulate_leaks(redaction)
    notes = " ".join(describe_leaks(redaction))
    return f"{redaction['promise']}\n{format_table(header, rows)}\n{notes}"


def format_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Names on the left, and figures on the right. Nothing, if there are no rows."""
    aligns: Any = ["l"] + ["r"] * (len(header) - 1)
    return table(rows, header=header, divider=True, aligns=aligns, max_col=60) if rows else ""


def format_scores(scores: dict[str, Any]) -> str:
    parts = [format_leaks(scores["redaction"]) + "\n"] if scores["redaction"] else []
    parts.append(" ".join(describe_scores(scores)) + "\n")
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
        parts.append(format_table([group.capitalize(), "Gold", "P", "R", "F1", *beside], lines))
    return "".join(parts) + _format_attributes(scores["by_attribute"])
