"""The data check: tables of what is in a corpus, and warnings that say what to change."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from wasabi import table

from ...util.digests import text_digest
from ..annotations.mentions import describe_value
from .split.near_copies import find_originals
from .statistics import Figures, Limits, Statistics

_TABLE_7 = (
    "Sentences",
    "Mean sentence length",
    "Nested entities, %",
    "Mean entities a sentence",
    "Most entities in a sentence",
    "Mean entity length",
    "Longest entity",
)
_FEW_MENTIONS = 20
_MOST_NAMED = 5
# If a larger share of mentions is longer than L, a deeper pyramid is worth its cost.
_MANY_BEYOND_PYRAMID = 0.15


def format_tables(
    parts: Mapping[str, Statistics], limits: Limits, published: Mapping[str, Figures]
) -> str:
    """`published` is keyed by a set's name, or by several joined with "+", as in "train+dev"."""
    columns: dict[str, Sequence[Any]] = {name: part.figures() for name, part in parts.items()}
    for name, figures in published.items():
        members = name.split("+")
        if set(members) <= parts.keys():
            columns.pop(name, None)
            columns[name] = sum((parts[member] for member in members), Statistics()).figures()
            columns[f"{name}, paper"] = figures
    each = parts.values()
    totals: dict[str, Sequence[Any]] = {
        "Documents": [part.documents for part in each],
        "Unannotated documents": [part.unannotated for part in each],
        "Entities": [part.entities for part in each],
        f"Longer than L = {limits.pyramid_depth}, %": [
            100 * part.longer_than(limits.pyramid_depth) / max(part.entities, 1) for part in each
        ],
        "Windows with more than K": [part.crowded_windows for part in each],
        "With a gap": [part.discontinuous for part in each],
        "With an edge inside a token": [len(part.inexpressible) for part in each],
    }
    everything = sum(each, Statistics())
    depths = {str(d): [part.depths[d] for part in each] for d in sorted(everything.depths)}
    labels = {label: [part.labels[label] for part in each] for label in sorted(everything.labels)}
    values = {
        describe_value(*pair): [part.values[pair] for part in each]
        for pair in sorted(everything.values, key=str)
    }
    for name in sorted(everything.unlearned):
        values[f"{name}, not learned"] = [part.unlearned[name] for part in each]
    table_7 = dict(zip(_TABLE_7, zip(*columns.values(), strict=True), strict=True))
    return (
        _table("", list(columns), table_7)
        + _table("", list(parts), totals)
        + _table("Depth", list(parts), depths)
        + _table("Label", list(parts), labels)
        + (_table("Attribute", list(parts), values) if values else "")
    )


def _table(corner: str, names: list[str], rows: Mapping[str, Sequence[Any]]) -> str:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:,.{int(isinstance(value, float))}f}"

    aligns: Any = ["l"] + ["r"] * len(names)
    lines = [[name, *map(cell, values)] for name, values in rows.items()]
    return table(lines, header=[corner, *names], divider=True, aligns=aligns, max_col=60)


def find_problems(parts: Mapping[str, Statistics], limits: Limits) -> Iterator[str]:
    """Warnings about each set and how the sets compare. The first must be the training set."""
    (train_name, train), *others = parts.items()
    beyond = train.longer_than(limits.pyramid_depth) / max(train.entities, 1)
    if beyond > _MANY_BEYOND_PYRAMID:
        yield (
            f"{train_name}: {beyond:.0%} of mentions are longer than L = {limits.pyramid_depth}, "
            "and only refinement can find those. Try a larger `pyramid_depth`."
        )
    if rare := sorted(label for label, count in train.labels.items() if count < _FEW_MENTIONS):
        yield (
            f"{train_name}: under {_FEW_MENTIONS} mentions each of {', '.join(rare)}. Annotate "
            "more, or merge them into other labels."
        )
    scarce = sorted(describe_value(*pair) for pair, n in train.values.items() if n < _FEW_MENTIONS)
    if scarce:
        yield f"{train_name}: annotate more of {', '.join(scarce)}: under {_FEW_MENTIONS} each."
    held = {name: part.labels.keys() for name, part in others}
    for names, labels in _group({name: own - train.labels.keys() for name, own in held.items()}):
        yield (
            f"{names}: {train_name} lacks the labels {labels}, so they cannot be learned. "
            f"Correct their spelling, or move examples to {train_name}."
        )
    for names, labels in _group({name: train.labels.keys() - own for name, own in held.items()}):
        yield (
            f"{names}: no mention of {labels}, so the scores say nothing of those labels. "
            "Annotate more documents that have them."
        )
    yield from _find_copies(parts)


def _group(labels: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """Group sets with the same labels, so that they share one warning."""
    for own in dict.fromkeys(frozenset(own) for own in labels.values() if own):
        yield " and ".join(name for name in labels if labels[name] == own), ", ".join(sorted(own))


def _find_copies(parts: Mapping[str, Statistics]) -> Iterator[str]:
    """Warn of texts shared between sets. Dev counts: it selects the checkpoint and threshold."""
    if len(parts) < 2:
        return
    originals = iter(find_originals([text for part in parts.values() for _, text in part.texts]))
    families = {name: [next(originals) for _ in part.texts] for name, part in parts.items()}
    for first, second in combinations(parts, 2):
        places = dict(zip(families[first], (place for place, _ in parts[first].texts), strict=True))
        known = {text_digest(text) for _, text in parts[first].texts}
        copies: dict[str, list[str]] = {"are in": [], "have near-copies in": []}
        for family, (place, text) in zip(families[second], parts[second].texts, strict=True):
            if family in places:
                kind = "are in" if text_digest(text) in known else "have near-copies in"
                copies[kind].append(f"{place} is like {places[family]}")
        for kind, pairs in copies.items():
            if pairs:
                named = "; ".join(pairs[:_MOST_NAMED]) + ("; ..." if pairs[_MOST_NAMED:] else "")
                yield (
                    f"{second}: {len(pairs):,} of its texts {kind} {first}, which inflates its "
                    f"scores: {named}. Remove them from one, or split by document."
                )


def find_unusable_gold(part: Statistics, limits: Limits, is_fine: bool) -> Iterator[str]:
    if part.unannotated:
        yield (
            f"{part.unannotated:,} documents are unannotated, so neither train nor score. If they "
            "have no entities, give them an empty list of spans."
        )
    if too_long := part.longer_than(limits.longest_mention):
        yield (
            f"{too_long:,} mentions are over {limits.longest_mention} words, and cannot be found. "
            "Raise `max_mention_length`, or with `decoder_depth = 0`, `pyramid_depth`."
        )
    if part.crowded_windows:
        yield (
            f"{part.crowded_windows:,} windows have more mentions than queries, so some are left "
            "out. Raise `base_queries` or `queries_per_token`."
        )
    if part.inexpressible:
        cases = ", ".join(repr(case[:40]) for case in part.inexpressible[:3])
        yield (
            f"{len(part.inexpressible):,} mentions have an edge inside one of the tokenizer's "
            f"tokens, such as {cases}, and are scored as missed. Correct them, or add a tokenizer "
            f"rule that cuts there{'' if is_fine else ' (`--tokenizer fine` has some)'}."
        )
    if part.discontinuous and not limits.learns_fragments:
        yield (
            f"{part.discontinuous:,} mentions have gaps, and are scored as missed. Learning them "
            "needs `learn_fragments`, and a `decoder_depth` above 0."
        )
