"""Reads and writes a Doc's mentions, its gold mentions that have no Span, and its coverage.

Data that a Span cannot hold goes in the group's attrs: DocBins keep them, predictions replace them.
A component that filters a group makes a new one without attrs, so `user_data` has a backup.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any

import numpy
from spacy.tokens import Doc, Span, SpanGroup

from ...errors import InputError
from .backup import load_backup, save_backup
from .coverage import COMPLETE, Coverage
from .mentions import Mention, Range, trim


def set_mentions(
    doc: Doc,
    found: Iterable[Mention],
    spans_key: str = "sc",
    *,
    dropped: Iterable[Mention] | None = None,
    coverage: Coverage = COMPLETE,
) -> None:
    """Write each mention as a Span over the tokens that its extent touches.

    `dropped` is passed only for gold: the mentions that get no Span but still count in scores.
    """
    found = list(found)
    attrs: dict[str, Any] = {}
    if any(mention.kb_name or mention.kb_score for mention in found):
        attrs["links"] = [[m.kb_id, m.kb_name, m.kb_score] for m in found]
    if dropped is not None:
        dropped = list(dropped)
        attrs["dropped"] = [[_lists(m.fragments), m.label, dict(m.attributes)] for m in dropped]
        attrs["dropped_ids"] = [mention.kb_id for mention in dropped]
    set_spans(
        doc,
        spans_key,
        [_covering_span(doc, mention) for mention in found],
        [mention.fragments for mention in found],
        [nan if mention.score is None else mention.score for mention in found],
        [mention.attributes for mention in found],
        attrs,
        coverage,
    )


def set_spans(
    doc: Doc,
    spans_key: str,
    spans: Sequence[Span],
    fragments: Iterable[Iterable[Range]],
    scores: Sequence[float],
    attributes: Iterable[Mapping[str, Any]],
    more: Mapping[str, Any] | None = None,
    coverage: Coverage = COMPLETE,
) -> None:
    """As `set_mentions`, from columns with an entry for each Span."""
    attrs = {
        "scores": numpy.array(scores, dtype=numpy.float32),
        "attributes": list(map(dict, attributes)),
        "fragments": list(map(_lists, fragments)),
        # Used to match each entry to its Span after another component has changed the group.
        "spans": [(span.start_char, span.end_char, span.label_) for span in spans],
        **(more or {}),
    }
    doc.spans[spans_key] = SpanGroup(doc, name=spans_key, spans=spans)
    _store(doc, spans_key, attrs, coverage)


def set_coverage(
    doc: Doc,
    labels: Iterable[str] | None = None,
    *,
    partial: bool = False,
    rejected: Iterable[Mention] = (),
    attributes: Iterable[str] | None = None,
    spans_key: str = "sc",
) -> None:
    """Record that a Doc was annotated only in part, so that training and scoring allow for it.

    doc: A Doc whose annotations are already in `doc.spans[spans_key]`.
    labels: The labels that were annotated, by default all. Other labels get no negative examples.
    partial: Whether even these labels have unmarked mentions. Such a Doc is never scored.
    rejected: Mentions that are known to be wrong.
    attributes: The names of the attributes that were annotated, by default all.
    spans_key: The key in `doc.spans` that holds the annotations.
    """
    if spans_key not in doc.spans:
        raise InputError(f"The Doc has no gold in doc.spans[{spans_key!r}]. Put it there first.")
    for name, given in (("labels", labels), ("attributes", attributes)):
        if isinstance(given, str):
            raise InputError(f"`{name}` takes a list, such as [{given!r}].")
    found = mentions(doc, spans_key)
    used = {name for mention in found for name in mention.attributes}
    coverage = Coverage(
        labels=None if labels is None else frozenset(labels) | {m.label for m in found},
        partial=partial,
        rejected=tuple(rejected),
        attributes=None if attributes is None else frozenset(attributes) | used,
    )
    _store(doc, spans_key, _attrs(doc, spans_key), coverage)


def _store(doc: Doc, spans_key: str, attrs: Mapping[str, Any], coverage: Coverage) -> None:
    attrs = {name: value for name, value in attrs.items() if name != "coverage"}
    if coverage is not COMPLETE and (coverage != COMPLETE or coverage.learned is not None):
        attrs["coverage"] = {
            "labels": None if coverage.labels is None else sorted(coverage.labels),
            "taught": sorted(coverage.taught),
            "listed": sorted(coverage.listed),
            "partial": coverage.partial,
            "rejected": [[m.start, m.end, m.label] for m in coverage.rejected],
            "attributes": None if coverage.attributes is None else sorted(coverage.attributes),
            "learned": None if coverage.learned is None else sorted(coverage.learned),
        }
    own = doc.spans[spans_key].attrs
    own.pop("coverage", None)
    own.update(attrs)
    save_backup(doc, spans_key, attrs)


def _covering_span(doc: Doc, mention: Mention) -> Span:
    label, kb_id = mention.label, mention.kb_id or 0
    span = doc.char_span(mention.start, mention.end, label, kb_id, alignment_mode="expand")
    return Span(doc, 0, 0, label) if span is None else span


def mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """Get a Doc's mentions, each with its score, fragments, attributes and id.

    doc: A Doc that pnrnet tagged, that `read` returned, or that has any ordinary span group.
    spans_key: The key in `doc.spans` that holds them. If it is missing, the result is empty.
    RETURNS: A `Mention` for each Span, in the group's order. A Span that another component added
        has no score. Whitespace at the start or end of a Span is left out.
    """
    if spans_key not in doc.spans:
        return []
    group, attrs, text = doc.spans[spans_key], _attrs(doc, spans_key), doc.text
    scores = numpy.asarray(attrs.get("scores", ()), dtype=float).tolist()
    written = defaultdict(list)
    for place, identity in enumerate(attrs.get("spans", ())):
        written[tuple(identity)].append(place)
    # spancat stores scores without offsets, so they can only be matched by position.
    in_order = "spans" not in attrs and len(scores) == len(group)
    found = []
    for place, span in enumerate(group):
        start, end, label = identity = span.start_char, span.end_char, span.label_
        kb_id, kb_name, kb_score = span.kb_id_ if span.kb_id else None, None, None
        if places := written.get(identity):
            own = places.pop(0)
            fragments, score = _ranges(attrs["fragments"][own]), scores[own]
            attributes = dict(attrs["attributes"][own])
            if "links" in attrs and attrs["links"][own][0] == kb_id:
                _, kb_name, kb_score = attrs["links"][own]
        else:
            fragments, attributes = (trim(text, start, end),), {}
            score = scores[place] if in_order else nan
        covered = " ".join([text[start:end] for start, end in fragments])
        known = None if isnan(score) else score
        found.append(
            Mention(
                fragments,
                label,
                attributes,
                known,
                covered,
                kb_id=kb_id,
                kb_name=kb_name,
                kb_score=kb_score,
            )
        )
    return found


def dropped_mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """The gold that conversion could give no Span."""
    attrs = _attrs(doc, spans_key)
    lost = [Mention(_ranges(fragments), *rest) for fragments, *rest in attrs.get("dropped", ())]
    ids = attrs.get("dropped_ids") or [None] * len(lost)
    return [replace(mention, kb_id=kb_id) for mention, kb_id in zip(lost, ids, strict=True)]


def gold_mentions(doc: Doc, spans_key: str = "sc") -> list[Mention]:
    """Every gold mention, including dropped ones, with exact offsets and no duplicates."""
    everything = [*mentions(doc, spans_key), *dropped_mentions(doc, spans_key)]
    return list({mention.key: mention for mention in everything}.values())


def get_coverage(doc: Doc, spans_key: str = "sc") -> Coverage:
    if not (saved := _attrs(doc, spans_key).get("coverage")):
        return COMPLETE
    return Coverage(
        labels=None if saved["labels"] is None else frozenset(saved["labels"]),
        taught=frozenset(saved["taught"]),
        listed=frozenset(saved["listed"]),
        partial=saved["partial"],
        rejected=tuple(Mention.at(*mention) for mention in saved["rejected"]),
        attributes=None if saved.get("attributes") is None else frozenset(saved["attributes"]),
        learned=None if saved.get("learned") is None else frozenset(saved["learned"]),
    )


def get_redaction(doc: Doc, spans_key: str) -> tuple[Sequence[str], str | None]:
    """The labels that the Doc's pipeline was trained to hide, and the recall that it promises."""
    attrs = doc.spans[spans_key].attrs if spans_key in doc.spans else {}
    return attrs.get("redact", ()), attrs.get("promise")


def has_gaps(doc: Doc, spans_key: str) -> bool:
    return any(len(fragments) > 1 for fragments in _attrs(doc, spans_key).get("fragments", ()))


def is_gold(doc: Doc, spans_key: str) -> bool:
    """Whether the group holds annotations rather than a pipeline's predictions."""
    attrs = _attrs(doc, spans_key)
    return "dropped" in attrs or "scores" not in attrs


def ents_as_mentions(doc: Doc) -> list[Mention]:
    return [
        Mention.at(e.start_char, e.end_char, e.label_, text=e.text, kb_id=e.kb_id_ or None)
        for e in doc.ents
    ]


def describe_annotations(docs: Iterable[Doc]) -> str:
    """A sentence listing where the Docs have spans, for errors about a missing spans key."""
    counts: Counter[str] = Counter()
    for doc in docs:
        counts.update({f"doc.spans[{key!r}]": len(spans) for key, spans in doc.spans.items()})
        if doc.ents:
            counts["doc.ents"] += len(doc.ents)
    if not counts:
        return "The data has no span keys and no doc.ents."
    return f"The data has: {', '.join(f'{place} ({n} spans)' for place, n in counts.items())}."


def _attrs(doc: Doc, spans_key: str) -> Mapping[str, Any]:
    if spans_key not in doc.spans:
        return {}
    own = doc.spans[spans_key].attrs
    if "scores" in own or "coverage" in own:
        return own
    return load_backup(doc, spans_key)


def _lists(fragments: Iterable[Range]) -> list[list[int]]:
    return list(map(list, fragments))


def _ranges(pairs: Iterable[Sequence[int]]) -> tuple[Range, ...]:
    return tuple([(start, end) for start, end in pairs])


def predicted_mentions(doc: Doc, spans_key: str) -> list[Mention]:
    """From a pipeline that writes either to this key or to `doc.ents`."""
    return mentions(doc, spans_key) if spans_key in doc.spans else ents_as_mentions(doc)


def replace_mentions(doc: Doc, found: Iterable[Mention], spans_key: str) -> Any:
    """Rewrite and return a span group, and keep the attrs that other components have put on it."""
    attrs = doc.spans[spans_key].attrs
    dropped = dropped_mentions(doc, spans_key) if is_gold(doc, spans_key) else None
    set_mentions(doc, found, spans_key, dropped=dropped, coverage=get_coverage(doc, spans_key))
    group = doc.spans[spans_key]
    group.attrs.update({k: v for k, v in attrs.items() if k not in {*group.attrs, "links"}})
    return group
