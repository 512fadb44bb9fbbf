"""Merges several annotators' versions of a text into one record."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from ....errors import InputError
from ...annotations.attributes import Value
from ...annotations.coverage import Coverage
from ...annotations.mentions import Key
from ...records.record import Annotation, Record
from .annotations import with_link

UNION, MAJORITY = "union", "majority"


def merge_annotators(records: Sequence[Record], choice: str | None) -> Iterator[Record]:
    """`choice` is UNION, MAJORITY or a name. Without one, a disagreement is an error."""
    records = list(_name_people(_join_layers(records, choice), choice))
    records = _without_parts_as_annotators(records, choice)
    groups: defaultdict[str | int, list[Record]] = defaultdict(list)
    for place, record in enumerate(records):
        recurs = record.annotator is not None and not record.skipped
        groups[record.text if recurs else place].append(record)
    names = sorted({r.annotator for r in records if r.annotator and r.annotations is not None})
    choices = f"Pass --annotators with {', '.join([UNION, MAJORITY, *names])}."
    if choice not in (None, UNION, MAJORITY, *names):
        raise InputError(f"{records[0].path}: {choice!r} annotated nothing. {choices}")
    if choice is None and (disputed := list(filter(_disagree, groups.values()))):
        cause = f"annotators disagree on this text, and on {len(disputed) - 1} more."
        raise disputed[0][0].error(f"{cause} {choices}")
    for group in groups.values():
        named = choice in (None, UNION, MAJORITY, group[0].annotator)
        if group[0].annotator is None or group[0].skipped or (named and _are_copies(group)):
            yield from group
        elif named and _is_listed_twice(group):
            marked = any(record.annotations for record in group)
            untouched = "an empty copy of a text that is annotated elsewhere"
            yield from (
                r if r.annotations or not marked else replace(r, skipped=untouched) for r in group
            )
        else:
            yield _merge(group, choice or UNION)


def _join_layers(records: Sequence[Record], choice: str | None) -> Sequence[Record]:
    """Folders that share no label are annotation layers, not annotators, so combine their spans."""
    labels: defaultdict[str | None, set[str]] = defaultdict(set)
    for record in records:
        if record.annotator_may_be_layer:
            labels[record.annotator].update(span.label for span in record.spans)
    is_shared = sum(map(len, labels.values())) > len(set().union(*labels.values()))
    if is_shared or len(labels) < 2 or choice in labels:
        return records
    joined: dict[object, Record] = {}
    for place, record in enumerate(records):
        if not record.annotator_may_be_layer or record.skipped:
            joined[place] = record
        elif first := joined.get(key := (record.fields["file"], record.text)):
            spans = [*(first.spans), *(record.spans)]
            joined[key] = first.changed(record.changes, annotations=spans)
        else:
            joined[key] = replace(record, annotator="")
    return list(joined.values())


def _name_people(records: Sequence[Record], choice: str | None) -> Iterator[Record]:
    """Where one folder has several versions of a text, the names that differ are annotators."""
    versions = defaultdict(list)
    names: defaultdict[str | None, set[str]] = defaultdict(set)
    for record in (r for r in records if r.people and r.annotator != choice):
        versions[record.annotator, record.text].append(set(record.people))
    for (folder, _), own in versions.items():
        names[folder] |= set.union(*own) - set.intersection(*own)
    for record in records:
        name = "_".join(n for n in record.people if n in names.get(record.annotator, ()))
        prefix = f"{record.annotator}/" if len(names) > 1 else ""
        yield replace(record, annotator=prefix + name) if name else record


def _without_parts_as_annotators(records: Sequence[Record], choice: str | None) -> list[Record]:
    """Annotators' files share most texts. Files that share few are just parts of one corpus."""
    texts: defaultdict[Path, set[str]] = defaultdict(set)
    for record in records:
        if record.annotator_is_file:
            texts[record.path].add(record.text)
    files = Counter(text for own in texts.values() for text in own)
    is_shared = any(2 * sum(files[text] > 1 for text in own) > len(own) for own in texts.values())
    if is_shared or choice or len(texts) < 2:
        return list(records)
    return [replace(r, annotator="") if r.annotator_is_file else r for r in records]


def _is_listed_twice(group: list[Record]) -> bool:
    """If a tool allows a person one pass per document, a repeated text is a separate document."""
    return all(r.empty_is_untouched and r.annotator == group[0].annotator for r in group)


def _keyed(record: Record) -> dict[Key, Annotation]:
    return {annotation.key: annotation for annotation in record.spans}


def _are_copies(group: list[Record]) -> bool:
    """One person's identical work on a text that the corpus holds more than once."""
    facts = {frozenset((s.key, s.kb_id, *s.attribute_values) for s in r.spans) for r in group}
    return len(facts) == len({(r.annotator, r.annotations is None) for r in group}) == 1


def _attribute_opinions(group: list[Record]) -> dict[tuple[Key, str], dict[str | None, Value]]:
    """For each mention and attribute, each annotator's value. False means absent."""
    names = {name for r in group for span in r.spans for name in span.attributes}
    opinions: defaultdict[tuple[Key, str], dict[str | None, Value]] = defaultdict(dict)
    for record in group:
        for span, name in product(record.spans, sorted(names)):
            if record.coverage.has_attribute(name):
                values, value = opinions[span.key, name], span.attributes.get(name, False)
                values[record.annotator] = values.get(record.annotator) or value
    return opinions


def _choose_value(values: dict[str | None, Value], choice: str) -> Value:
    if choice not in (UNION, MAJORITY):
        return values.get(choice, False)
    votes = Counter(value for value in values.values() if value or choice == MAJORITY)
    return max(votes, key=votes.__getitem__, default=False)


def _links(group: list[Record]) -> dict[Key, dict[str | None, Annotation]]:
    """Each mention as each person marked it, with an identifier if any of their passes has one."""
    links: defaultdict[Key, dict[str | None, Annotation]] = defaultdict(dict)
    for record in group:
        for key, span in _keyed(record).items():
            if not (record.annotator in links[key] and links[key][record.annotator].kb_id):
                links[key][record.annotator] = span
    return links


def _choose_link(links: dict[str | None, Annotation], choice: str) -> Annotation:
    """The chosen annotator's id, or else the commonest. Giving no id does not count as a vote."""
    votes = Counter(span.kb_id for span in links.values() if span.kb_id)
    return links.get(choice) or max(links.values(), key=lambda span: votes[span.kb_id or ""])


def _opinions(group: list[Record]) -> dict[str | None, set[Key]]:
    """Each person's spans. Several passes by one person, as over different labels, add up."""
    anyone_marked = any(record.annotations for record in group)
    opinions: defaultdict[str | None, set[Key]] = defaultdict(set)
    for record in group:
        untouched = record.empty_is_untouched and anyone_marked and not record.annotations
        if record.annotations is not None and not untouched:
            opinions[record.annotator].update(_keyed(record))
    return dict(opinions)


def _disagree(group: list[Record]) -> bool:
    """A partial annotator's omissions are not disagreements, but their rejections can be."""
    if len({record.annotator for record in group}) == 1:
        return False
    whole = _opinions([record for record in group if not record.coverage.partial])
    marked = {key for record in group for key in _keyed(record)}
    rejected = {mention.key for record in group for mention in record.coverage.rejected}
    return bool(
        marked & rejected
        or any(keys != marked for keys in whole.values())
        or any(len({*values.values()}) > 1 for values in _attribute_opinions(group).values())
    )


def _merge(group: list[Record], choice: str) -> Record:
    first, opinions = group[0], _opinions(group)
    votes = Counter(key for keys in opinions.values() for key in keys)
    least = len(opinions) // 2 + 1 if choice == MAJORITY else 1
    kept = {key for key, count in votes.items() if count >= least}
    annotated = bool(opinions)
    if choice not in (UNION, MAJORITY):
        kept, annotated = opinions.get(choice, set()), choice in opinions

    changes = [change for record in group[1:] for change in record.changes]
    changes += [record.change("merged: another record of one text") for record in group[1:]]
    annotations: dict[Key, Annotation] = {}
    for record in group:
        for key, annotation in _keyed(record).items():
            if key in annotations:
                continue
            annotations[key] = annotation
            if not annotated:
                changes.append(record.change("dropped: not the chosen annotator's", annotation))
            elif votes[key] < len(opinions):
                outcome = "kept" if key in kept else "dropped"
                changes.append(record.change(f"{outcome}: annotators disagree", annotation))
    attributes: defaultdict[Key, dict[str, Value]] = defaultdict(dict)
    for (key, name), values in _attribute_opinions(group).items():
        if value := _choose_value(values, choice):
            attributes[key][name] = value
        if len({*values.values()}) > 1:
            note = "chosen: annotators disagree on an attribute"
            changes.append(first.change(note, annotations[key]))
    for key, links in _links(group).items():
        annotations[key] = with_link(annotations[key], _choose_link(links, choice))
        if len({span.kb_id for span in links.values() if span.kb_id}) > 1:
            note = "chosen: annotators disagree on an identifier"
            changes.append(first.change(note, annotations[key]))
    gold = [replace(a, attributes=attributes[key]) for key, a in annotations.items() if key in kept]
    counted = [r for r in group if choice in (UNION, MAJORITY, r.annotator)]
    coverage = _join_coverage([r.coverage for r in counted if r.annotations is not None], kept)
    return first.changed(changes, annotations=gold if annotated else None, coverage=coverage)


def _join_coverage(passes: list[Coverage], kept: set[Key]) -> Coverage:
    whole = [each for each in passes if not each.partial] or passes
    named = [each.labels for each in whole if each.labels is not None]
    attributes = [each.attributes for each in passes if each.attributes is not None]
    rejected = {m.key: m for each in passes for m in each.rejected if m.key not in kept}
    return Coverage(
        labels=frozenset().union(*named) if named and len(named) == len(whole) else None,
        partial=any(each.partial for each in whole),
        rejected=tuple(rejected.values()),
        attributes=frozenset().union(*attributes) if 0 < len(attributes) == len(passes) else None,
    )
