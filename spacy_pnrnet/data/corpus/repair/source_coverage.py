"""`--coverage`: which labels and attributes each source of gold was annotated for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from ....errors import InputError
from ...annotations.attributes import AttributeUse
from ...records.options import Sources
from ...records.record import Record
from .labels import Name

# A source lacks a label if the others predict at least this many uses, and it has under this share.
_FEWEST_EXPECTED, _SCARCE_SHARE = 10, 0.1
_MOST_SHOWN = 8


@dataclass
class _Source:
    """A source's label and attribute counts, and those that are far rarer in it than elsewhere."""

    records: list[Record] = field(default_factory=list)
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


def settle_coverage(
    parts: Mapping[Name, Sequence[Record]], answer: Sources | None
) -> dict[Name, list[Record]]:
    """Note the `--coverage` answer on each record. With none, raise if sources differ markedly."""
    sources, labels, attributes = _compare_sources(list(chain(*parts.values())))
    if answer is None and any(source.lacks for source in sources.values()):
        raise InputError(_describe_question(sources))
    if answer is None or len(sources) < 2:
        return {part: list(records) for part, records in parts.items()}
    # Merge them under one name, so that the question is not asked again.
    together = f"{min(sources)} and {len(sources) - 1:,} more"

    def settle(record: Record) -> Record:
        if record.annotations is None:
            return record
        if answer is Sources.OWN and (source := sources.get(record.source or "")):
            record = _limit_to_own(record, source, labels, attributes)
        return replace(record, source=together)

    return {part: list(map(settle, records)) for part, records in parts.items()}


def _compare_sources(records: Sequence[Record]) -> tuple[dict[str, _Source], set[str], set[str]]:
    """The sources, labels and attributes. A source with no mentions is negatives, and skipped."""
    gold = [r for r in records if r.annotations is not None and not r.skipped and not r.benchmark]
    use = AttributeUse.of((r.annotations or (), r.coverage.learned) for r in gold)
    attributes = use.classes()
    found: defaultdict[str, _Source] = defaultdict(_Source)
    for record in gold:
        source = found[record.source or ""]
        source.records.append(record)
        source.characters += len(record.text)
        for span in record.annotations or ():
            source.labels[span.label] += 1
            source.attributes.update(attributes.intersection(span.attributes))
    sources = {name: source for name, source in found.items() if source.labels}
    labels = {label for source in sources.values() for label in source.labels}

    def is_open(source: _Source, said: Callable[[Record], object]) -> bool:
        """Whether its coverage is in doubt: some record is neither partial nor states its own."""
        return any(said(r) is None and not r.coverage.partial for r in source.records)

    each = list(sources.values())
    for label in labels:
        for source in _find_scarce(each, [(s.labels[label], s.characters) for s in each]):
            if is_open(source, lambda record: record.coverage.labels):
                source.scarce_labels.add(label)
    for name in attributes:
        uses = [(s.attributes[name], sum(s.labels[x] for x in use.labels[name])) for s in each]
        for source in _find_scarce(each, uses):
            if is_open(source, lambda record: record.coverage.attributes):
                source.scarce_attributes.add(name)
    return sources, labels, attributes


def _find_scarce(sources: Sequence[_Source], uses: Sequence[tuple[int, int]]) -> list[_Source]:
    """The sources with far fewer uses than usual. `uses` has each source's count and size.

    The usual rate is weighted by the counts, so that sources with a stray use do not dilute it.
    """
    total = sum(count for count, _ in uses)
    rate = sum(count * count / size for count, size in uses if count) / total
    return [
        source
        for source, (count, size) in zip(sources, uses, strict=True)
        if min(total, rate * size) >= _FEWEST_EXPECTED and count <= _SCARCE_SHARE * rate * size
    ]


def _describe_question(sources: Mapping[str, _Source]) -> str:
    differing = [name for name, source in sources.items() if source.lacks]
    lacked = list(dict.fromkeys(chain(*(sources[name].lacks for name in differing))))[:_MOST_SHOWN]
    counts = {name: source.labels + source.attributes for name, source in sources.items()}
    richest = (max(counts, key=lambda name: counts[name][thing]) for thing in lacked)
    shown = dict.fromkeys([*differing[:_MOST_SHOWN], *richest])
    lines = [
        f"  {name}, {len(sources[name].records):,} documents: "
        + ", ".join(f"{thing} {counts[name][thing]:,}" for thing in lacked)
        for name in shown
    ]
    if more := len(sources) - len(shown):
        lines.append(f"  and {more:,} more")
    return "\n".join(
        [
            "The sources differ markedly in their labels or attributes:",
            *lines,
            "Pass --coverage own if each was annotated only for those that it uses, or "
            "--coverage all if every one was annotated for all of them.",
        ]
    )


def _limit_to_own(
    record: Record, source: _Source, labels: Collection[str], attributes: Collection[str]
) -> Record:
    coverage, lacking = record.coverage, []
    if coverage.labels is None and (others := set(labels) - source.own_labels):
        marked = {span.label for span in record.annotations or ()}
        coverage = replace(coverage, labels=frozenset(source.own_labels | marked))
        lacking += sorted(others)
    if coverage.attributes is None and (others := set(attributes) - source.own_attributes):
        coverage = replace(coverage, attributes=frozenset(source.own_attributes))
        lacking += sorted(others)
    notes = [f"{record.source} is not annotated for {', '.join(lacking)}"] if lacking else []
    return replace(record, coverage=coverage, notes=[*record.notes, *notes])
