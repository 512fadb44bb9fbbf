"""`--labels`: keeping, renaming and merging."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from ....errors import InputError
from ...annotations.label_choice import read_label_rules, rename_label, require_distinct_labels
from ...annotations.mentions import Key
from ...records.options import Options
from ...records.record import Annotation, Record
from .annotations import merge_duplicate

Name = TypeVar("Name")


def apply_labels(
    parts: Mapping[Name, Sequence[Record]], options: Options, has_labeller: bool = False
) -> dict[Name, list[Record]]:
    if not options.labels:
        return {part: list(records) for part, records in parts.items()}
    names, absent = _map_labels(options.labels, chain(*parts.values()), has_labeller)
    notes = [f"--labels names {', '.join(absent)}, which the data lacks"] if absent else []
    keeps_some = any("=" not in entry for entry in options.labels)
    return {
        part: [replace(_relabel(r, names, keeps_some), notes=[*r.notes, *notes]) for r in records]
        for part, records in parts.items()
    }


def require_distinct_case(records: Iterable[Record], chosen: Sequence[str] | None) -> None:
    """Reject labels that differ only in case, unless one converted corpus already holds both."""
    counts: Counter[str] = Counter()
    converted = defaultdict(set)
    for record in records:
        if not record.skipped and not record.benchmark:
            labels = [span.label for span in record.spans]
            counts.update(labels)
            if record.origin:
                corpus = record.path if record.path.suffix == ".spacy" else record.source
                for label in labels:
                    converted[corpus, label.casefold()].add(label)
    settled = [label for cases in converted.values() if len(cases) > 1 for label in cases]
    require_distinct_labels(counts, [*(chosen or ()), *settled])


def _map_labels(
    chosen: Sequence[str], records: Iterable[Record], has_labeller: bool
) -> tuple[dict[str, str], list[str]]:
    """The new name of each label that stays, and the chosen labels that the records lack.

    If `chosen` only renames, they all stay. A term list or teacher may have any of its labels.
    """
    found = sorted({span.label for record in records for span in record.spans})
    rules = read_label_rules(entry for entry in chosen if entry not in found)
    renamed = {rule.old: rule.new for rule in rules if rule.renames}
    kept = {rule.old for rule in rules if not rule.renames} | (set(chosen) & set(found))
    if has_labeller:
        renamed_found = ((label, rename_label(label, chosen)) for label in found)
        return {old: new for old, new in renamed_found if new}, []
    listed = renamed.keys() | kept - set(renamed.values())
    absent = sorted(listed - set(found))
    # A sample may lack some labels. If it lacks all, or only the case differs, that is a mistake.
    left_out = {label.casefold() for label in found if label not in listed}
    miscased = [label for label in absent if label.casefold() in left_out]
    if wrong := absent if listed.isdisjoint(found) else miscased:
        raise InputError(f"--labels: the data has no {wrong[0]!r}. It has {', '.join(found)}.")
    if "" in renamed.values():
        raise InputError("--labels: OLD=NEW needs a new name.")
    staying = kept | set(renamed.values()) if kept else found
    return {label: label for label in staying} | renamed, absent


def _relabel(record: Record, names: dict[str, str], keeps_some: bool) -> Record:
    if record.annotations is None:
        return record
    changes = []
    kept: dict[Key, Annotation] = {}
    for span in record.annotations:
        if span.label not in names:
            changes.append(record.change("left out: a label not in --labels", span))
        elif (renamed := replace(span, label=names[span.label])).key in kept:
            kept[renamed.key], notes = merge_duplicate(kept[renamed.key], renamed)
            changes += [record.change(note, span) for note in notes]
        else:
            kept[renamed.key] = renamed
    coverage = record.coverage
    labels = names.keys() if coverage.labels is None and keeps_some else coverage.labels
    if labels is not None:
        labels = frozenset(names.get(old, old) for old in labels if old in names or not keeps_some)
    # Drop rejections of merged labels: a span rejected as A may still be a valid B.
    unmerged = {old: new for old, new in names.items() if [*names.values()].count(new) == 1}
    rejected = tuple(
        replace(m, label=unmerged[m.label]) for m in coverage.rejected if m.label in unmerged
    )
    coverage = replace(coverage, labels=labels, rejected=rejected)
    return record.changed(changes, annotations=list(kept.values()), coverage=coverage)
