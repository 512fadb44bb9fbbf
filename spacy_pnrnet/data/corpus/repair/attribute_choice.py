"""`--attributes`: which attributes are kept, and which a pipeline may learn and thus save."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....errors import InputError
from ...annotations.attributes import MOST_VALUES, AttributeUse, keep_attributes
from ...records.record import Record


def settle_attributes(records: list[Record], chosen: Sequence[str] | None) -> list[Record]:
    """Decide on the whole corpus and note it on each record, since a subset is less evidence."""
    use = count_attributes(records)
    learned = _read_choice(chosen, use) if chosen else frozenset(use.classes())
    others = use.counts.keys() - learned
    if chosen:
        notes = {name: f"left out: {name}, an attribute not in --attributes" for name in others}
    elif others or use.chosen:
        notes = {name: f"not learned: {name}, {use.why_unlearned(name)}" for name in others}
    else:
        return records

    def settle(record: Record) -> Record:
        changes = [
            record.change(notes[name], span)
            for span in record.spans
            for name in sorted(others & span.attributes.keys())
        ]
        spans = keep_attributes(record.spans, learned.__contains__) if chosen else record.spans
        coverage = replace(record.coverage, learned=learned)
        return record.changed(changes, annotations=spans, coverage=coverage)

    return [record if record.annotations is None else settle(record) for record in records]


def count_attributes(records: Iterable[Record]) -> AttributeUse:
    kept = (record for record in records if not record.skipped)
    return AttributeUse.of((record.spans, record.coverage.learned) for record in kept)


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
