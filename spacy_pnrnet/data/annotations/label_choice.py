"""The entries of `--labels`, each NAME or OLD=NEW, and labels that differ only in case."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...errors import InputError


class LabelRule(NamedTuple):
    old: str
    new: str  # the same, for a plain NAME
    renames: bool


def read_label_rules(chosen: Iterable[str] | None) -> list[LabelRule]:
    parts = (entry.partition("=") for entry in chosen or ())
    return [LabelRule(a.strip(), (b if sign else a).strip(), bool(sign)) for a, sign, b in parts]


def rename_label(label: str, chosen: Sequence[str]) -> str | None:
    """The new name of a label that is not in the gold, such as a teacher's. None drops it."""
    rules = read_label_rules(chosen)
    stays = all(r.renames for r in rules) or label in {*chosen, *(r.new for r in rules)}
    return {r.old: r.new for r in rules if r.renames}.get(label, label if stays else None)


def require_distinct_labels(counts: Mapping[str, int], chosen: Sequence[str] | None = None) -> None:
    """Raise on labels such as "Drug" and "DRUG", after renaming, unless `chosen` names each."""
    named = {*(chosen or ()), *(name for rule in read_label_rules(chosen) for name in rule[:2])}
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings[label.casefold()].append(label)
    if groups := [each for each in spellings.values() if len(each) > 1 and set(each) - named]:
        found = "; ".join(" and ".join(f"{x} ({counts[x]:,})" for x in each) for each in groups)
        merge = ",".join(f"{label}={usual}" for usual, *others in groups for label in others)
        keep = ",".join(f"{label}={label}" for each in groups for label in each)
        raise InputError(
            f"Some labels differ only in case: {found}. Pass --labels {merge} to merge them, or "
            f"--labels {keep} to keep them apart."
        )
