"""`--attributes`: which attributes are kept, and which a pipeline may learn and thus save."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from ....errors import InputError
from ...annotations.attributes import MOST_VALUES, AttributeUse, keep_attributes
from ...records.record import Record
from .labels import Name


def settle_attributes(
    parts: Mapping[Name, Sequence[Record]], chosen: Sequence[str] | None
) -> dict[Name, list[Record]]:
    """Decide on the whole corpus and note it on each record, since a subset is less evidence."""
    use = count_attributes(chain(*parts.values()))
    if chosen:
        names = _read_choice(chosen, use)
        return {part: [_keep(r, names) for r in records] for part, records in parts.items()}
    learned = frozenset(use.classes())
    reasons = {name: use.why_unlearned(name) for name in use.counts.keys() - learned}
    if not reasons and not use.chosen:
        return {part: list(records) for part, records in parts.items()}
    return {part: [_note(r, learned, reasons) for r in records] for part, records in parts.items()}


def count_attributes(records: Iterable[Record]) -> AttributeUse:
    kept = (record for record in records if not record.skipped)
    return AttributeUse.of((record.annotations or (), record.coverage.learned) for record in kept)


def _read_choice(chosen: Sequence[str], use: AttributeUse) -> frozenset[str]:
    if list(chosen) == ["none"] and "none" not in use.counts:
        return frozenset()
    for name in chosen:
        if name not in use.counts:
            found = ", ".join(sorted(use.counts)) or "none"
            raise InputError(f"--attributes: the data has no {name!r}. It has {found}.")
        if len(use.counts[name]) > MOST_VALUES:
            raise InputError(
                f"--attributes: {name} has {len(use.counts[name]):,} values, and a pipeline learns "
                f"at most {MOST_VALUES}. If they say which thing a mention names, pass --id-field."
            )
    return frozenset(chosen)


def _keep(record: Record, names: frozenset[str]) -> Record:
    if record.annotations is None:
        return record
    changes = [
        record.change(f"left out: {name}, an attribute not in --attributes", span)
        for span in record.annotations
        for name in sorted(span.attributes.keys() - names)
    ]
    return record.changed(
        changes,
        annotations=keep_attributes(record.annotations, names.__contains__),
        coverage=replace(record.coverage, learned=names),
    )


def _note(record: Record, learned: Collection[str], reasons: Mapping[str, str | None]) -> Record:
    if record.annotations is None:
        return record
    changes = [
        record.change(f"not learned: {name}, {reasons[name]}", span)
        for span in record.annotations
        for name in sorted(reasons.keys() & span.attributes.keys())
    ]
    return record.changed(changes, coverage=replace(record.coverage, learned=frozenset(learned)))
