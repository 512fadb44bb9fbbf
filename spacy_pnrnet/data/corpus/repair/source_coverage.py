"""`--coverage`: which labels and attributes each source of gold was annotated for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from ....errors import InputError
from ...records.options import Sources
from ...records.record import Record
from .attribute_choice import count_attributes

# A source lacks a label if the others predict at least this many uses, and it has under this share.
_FEWEST_EXPECTED, _SCARCE_SHARE = 10, 0.1
_MOST_SHOWN = 8


@dataclass
class _Source:
    """A source's label and attribute counts, and those that are far rarer in it than elsewhere."""

    documents: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    attributes: Counter[str] = field(default_factory=Counter)
    characters: int = 0
    scarce_labels: set[str] = field(default_factory=set)
    scarce_attributes: set[str] = field(default_factory=set)

    @property
    def own_labels(self) -> set[str]:
        """A stray mention does not show that its label was annotated."""
        return self.labels.keys() - self.scarce_labels or set(self.labels)

    @property
    def own_attributes(self) -> set[str]:
        return self.attributes.keys() - self.scarce_attributes

    @property
    def lacks(self) -> list[str]:
        return sorted(self.scarce_labels - self.own_labels) + sorted(self.scarce_attributes)


def name_sources(records: Sequence[Record]) -> list[Record]:
    """A source is a file of many texts, or a folder with a file for each."""
    sizes = Counter(record.path for record in records if record.annotations is not None)
    return [
        replace(r, source=r.source or str(r.path if sizes[r.path] > 1 else r.path.parent))
        for r in records
    ]


def settle_coverage(records: list[Record], answer: Sources | None) -> list[Record]:
    """Note the `--coverage` answer on each record. With none, raise if sources differ markedly."""
    sources, labels, attributes = _compare_sources(records)
    if answer is None and any(source.lacks for source in sources.values()):
        raise InputError(_describe_question(sources))
    if answer is None or len(sources) < 2:
        return records
    # Merge them under one name, so that the question is not asked again.
    together = f"{min(sources)} and {len(sources) - 1:,} more"

    def settle(record: Record) -> Record:
        if record.annotations is None:
            return record
        if answer is Sources.OWN and (source := sources.get(record.source or "")):
            record = _limit_to_own(record, source, labels, attributes)
        return replace(record, source=together)

    return list(map(settle, records))


def _compare_sources(records: Sequence[Record]) -> tuple[dict[str, _Source], set[str], set[str]]:
    """The sources, labels and attributes. A source with no mentions is negatives, and skipped."""
    gold = [r for r in records if r.annotations is not None and not r.skipped and not r.benchmark]
    use = count_attributes(gold)
    attributes = use.classes()
    found: defaultdict[str, _Source] = defaultdict(_Source)
    for record in gold:
        source = found[record.source or ""]
        source.documents += 1
        source.characters += len(record.text)
        for span in record.spans:
            source.labels[span.label] += 1
            source.attributes.update(attributes.intersection(span.attributes))
    sources = {name: source for name, source in found.items() if source.labels}
    labels = {label for source in sources.values() for label in source.labels}

    # Coverage is in doubt only for a record that is not partial and does not state its own.
    whole = [record for record in gold if not record.coverage.partial]
    open_labels = {r.source or "" for r in whole if r.coverage.labels is None}
    open_attributes = {r.source or "" for r in whole if r.coverage.attributes is None}
    for label in labels:
        uses = {name: (s.labels[label], s.characters) for name, s in sources.items()}
        for name in _find_scarce(uses) & open_labels:
            sources[name].scarce_labels.add(label)
    for attribute in attributes:
        uses = {
            name: (s.attributes[attribute], sum(s.labels[x] for x in use.labels[attribute]))
            for name, s in sources.items()
        }
        for name in _find_scarce(uses) & open_attributes:
            sources[name].scarce_attributes.add(attribute)
    return sources, labels, attributes


def _find_scarce(uses: Mapping[str, tuple[int, int]]) -> set[str]:
    """The sources with far fewer uses than usual. `uses` has each source's count and size.

    The usual rate is weighted by the counts, so that sources with a stray use do not dilute it.
    """
    total = sum(count for count, _ in uses.values())
    rate = sum(count * count / size for count, size in uses.values() if count) / total
    return {
        name
        for name, (count, size) in uses.items()
        if min(total, rate * size) >= _FEWEST_EXPECTED and count <= _SCARCE_SHARE * rate * size
    }


def _describe_question(sources: Mapping[str, _Source]) -> str:
    differing = [name for name, source in sources.items() if source.lacks]
    lacked = list(dict.fromkeys(chain(*(sources[name].lacks for name in differing))))[:_MOST_SHOWN]
    counts = {name: source.labels + source.attributes for name, source in sources.items()}
    richest = (max(counts, key=lambda name: counts[name][thing]) for thing in lacked)
    shown = dict.fromkeys([*differing[:_MOST_SHOWN], *richest])
    lines = [
        f"  {name}, {sources[name].documents:,} documents: "
        + ", ".join(f"{thing} {counts[name][thing]:,}" for thing in lacked)
        for name in shown
    ]
    if more := len(sources) - len(shown):
        lines.append(f"  and {more:,} more")
    advice = (
        "Pass --coverage own if each was annotated only for those that it uses, or "
        "--coverage all if every one was annotated for all of them."
    )
    return "\n".join(["The sources differ markedly in their labels or attributes:", *lines, advice])


def _limit_to_own(
    record: Record, source: _Source, labels: set[str], attributes: set[str]
) -> Record:
    coverage, lacking = record.coverage, []
    if coverage.labels is None and (others := labels - source.own_labels):
        marked = {span.label for span in record.spans}
        coverage = replace(coverage, labels=frozenset(source.own_labels | marked))
        lacking += sorted(others)
    if coverage.attributes is None and (others := attributes - source.own_attributes):
        coverage = replace(coverage, attributes=frozenset(source.own_attributes))
        lacking += sorted(others)
    notes = [f"{record.source} is not annotated for {', '.join(lacking)}"] if lacking else []
    return replace(record, coverage=coverage, notes=[*record.notes, *notes])
