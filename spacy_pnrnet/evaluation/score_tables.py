"""Scores as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from wasabi import table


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
    trained_on = scores["trained_on_documents"]
    if trained_on["scored"]:
        yield f"The pipeline was trained on {trained_on['scored']:,} of them, which inflates this."
    elif trained_on["found"]:
        yield f"Left out {trained_on['found']:,} that the pipeline was trained on."
    if labels := scores["unannotated_labels"]:
        yield f"Not scored, since this gold does not use them: {', '.join(labels)}."
    if interval := scores["f1_interval"]:
        low, high = (100 * bound for bound in interval)
        f1 = 100 * scores["overall"]["f"]
        yield f"F1 is {f1:.2f}, with a 95% interval of {low:.1f} to {high:.1f}."
    if other := scores.get("compared"):
        yield f"The other pipeline's is {100 * other['overall']['f']:.2f}."
        if other["gain_interval"]:
            low, high = (100 * bound for bound in other["gain_interval"])
            verdict = "could be chance" if low <= 0 <= high else "is unlikely to be chance"
            yield (
                f"The difference, {100 * other['gain']:+.2f}, has a 95% interval of {low:+.1f} to "
                f"{high:+.1f}, so it {verdict}."
            )


def list_totals(scores: Mapping[str, Any]) -> list[str]:
    has_gaps = scores["discontinuous"]["gold"] or scores["discontinuous"]["predicted"]
    return ["overall", "localisation", "classification", *["discontinuous"] * bool(has_gaps)]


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
    def rows(stage: dict[str, Any], group: str) -> dict[str, Any]:
        return (
            stage[f"by_{group}"] if group else {name: stage[name] for name in list_totals(scores)}
        )

    proposals = scores["proposals"]
    parts = [" ".join(describe_scores(scores)) + "\n"]
    for group in ("", "label", "length", "nesting", "depth"):
        header = [group.capitalize(), "Gold", "P", "R", "F1"]
        lines = []
        for name, row in rows(scores, group).items():
            figures = [row["p"], row["r"], row["f"]]
            if proposals:
                figures.append(rows(proposals, group).get(name, {"f": 0.0})["f"])
            lines.append([name, row["gold"], *(f"{100 * figure:.2f}" for figure in figures)])
        header += ["Proposals F1"] if proposals else []
        aligns: Any = ["l"] + ["r"] * (len(header) - 1)
        parts.append(table(lines, header=header, divider=True, aligns=aligns))
    return "".join(parts) + _format_attributes(scores["by_attribute"])
