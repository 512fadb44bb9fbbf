"""Which labels and attributes each source of gold was annotated for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from ..annotations.attributes import AttributeUse
from ..records.record import Record
from .labels import Name

# A label is unannotated in a source that lacks it, where that is too unlikely to be chance.
_FEWEST_EXPECTED, _FEWEST_DOCUMENTS = 10, 5
# A folder with more files than this holds documents, and not sources.
_MOST_SOURCE_FILES = 10


def name_sources(records: Sequence[Record]) -> list[Record]:
    """A source is a file of many texts, or a folder with a file for each."""
    sizes = Counter(record.path for record in records if record.annotations is not None)
    files = Counter(path.parent for path in sizes)

    def source(record: Record) -> str:
        path = record.path
        is_own = sizes[path] > 1 and files[path.parent] <= _MOST_SOURCE_FILES
        return record.source or str(path if is_own else path.parent)

    return [replace(record, source=source(record)) for record in records]


def settle_coverage(parts: Mapping[Name, Sequence[Record]]) -> dict[Name, list[Record]]:
    """Record in each source's texts the labels and attributes that it was not annotated for."""
    everything = [record for records in parts.values() for record in records]
    rates = _label_rates(everything)
    lacking = _find_unannotated(everything, rates)
    annotated = _find_annotated_attributes(everything)
    return {
        part: [_limit_attributes(_limit_coverage(r, lacking, rates), annotated) for r in records]
        for part, records in parts.items()
    }


def _label_rates(records: Iterable[Record]) -> dict[str, float]:
    """Mentions to a character, in the sources that use each label."""
    mentions: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    for group in _by_source(records).values():
        counts = _count_labels(group)
        mentions.update(counts)
        characters.update(dict.fromkeys(counts, sum(len(record.text) for record in group)))
    return {label: mentions[label] / characters[label] for label in sorted(mentions)}


def _find_unannotated(records: Iterable[Record], rates: Mapping[str, float]) -> dict[str, set[str]]:
    """For each source that does not say what it covers, the labels that it implausibly lacks."""
    found = {}
    for source, group in _by_source(r for r in records if r.coverage.labels is None).items():
        used, size = _count_labels(group), sum(len(record.text) for record in group)
        expected = {label for label, rate in rates.items() if rate * size >= _FEWEST_EXPECTED}
        # A source with no mentions at all is there to show what is not one.
        if used and len(group) >= _FEWEST_DOCUMENTS and (lacking := expected - used.keys()):
            found[source] = lacking
    return found


def _limit_coverage(
    record: Record, lacking: Mapping[str, set[str]], known: Iterable[str]
) -> Record:
    """`lacking` is by source, and `known` is every label that there is."""
    labels = lacking.get(record.source or "")
    if not labels or record.annotations is None or record.coverage.labels is not None:
        return record
    note = f"{record.source} never uses {', '.join(sorted(labels))}: taken as not annotated there"
    coverage = replace(record.coverage, labels=frozenset(known) - labels)
    return replace(record, coverage=coverage, notes=[*record.notes, note])


def _find_annotated_attributes(records: Iterable[Record]) -> dict[str, set[str]]:
    """For each source that has no attributes, or implausibly lacks one, those that it may have."""
    groups = _by_source(records)
    spans = {source: [s for r in groups[source] for s in r.annotations or ()] for source in groups}
    uses = {source: AttributeUse(found) for source, found in spans.items()}
    everywhere = AttributeUse(chain(*spans.values()))

    def carriers(source: str, name: str) -> int:
        return sum(span.label in everywhere.labels[name] for span in spans[source])

    annotated = {source: set(use.counts) for source, use in uses.items()}
    for name, values in everywhere.counts.items():
        rate = values.total() / sum(carriers(s, name) for s in uses if name in uses[s].counts)
        for source, use in uses.items():
            if use.counts and rate * carriers(source, name) < _FEWEST_EXPECTED:
                annotated[source].add(name)
    return {source: names for source, names in annotated.items() if names != set(everywhere.counts)}


def _limit_attributes(record: Record, annotated: Mapping[str, set[str]]) -> Record:
    names = annotated.get(record.source or "")
    if names is None or record.annotations is None or record.coverage.attributes is not None:
        return record
    has = f"only the attributes {', '.join(sorted(names))}" if names else "no attributes"
    note = f"{record.source} has {has}: the others are taken as not annotated there"
    coverage = replace(record.coverage, attributes=frozenset(names))
    return replace(record, coverage=coverage, notes=[*record.notes, note])


def _by_source(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        if record.annotations is not None and not record.skipped and not record.benchmark:
            groups[record.source or ""].append(record)
    return groups


def _count_labels(records: Iterable[Record]) -> Counter[str]:
    return Counter(span.label for record in records for span in record.annotations or ())
