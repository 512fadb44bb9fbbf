"""A span's extra fields: each is read as an id or an attribute, or reported as left out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...annotations.attributes import read_value
from ...records.keys import CONTEXT_KEYS, ID_KEYS, find_key, plain_key
from ...records.options import Options
from ...records.record import Annotation, Record, read_kb_id

# Ignored silently: row ids, values implied by the offsets, and fields that a format's reader uses.
_REDUNDANT = {"id", "tokenstart", "tokenend", "parent", "parentmention", "answer", "user"}
# Review flags from MedCATtrainer and PubTator.
_WITHDRAWN = ("deleted", "killed", "irrelevant")
_VERDICTS = {*_WITHDRAWN, "validated", "correct", "alternative", "manuallycreated", "valid"}
_VERDICTS.add("isentity")  # spacy-llm's examples list spans that are not entities.
_CONTEXT = set(map(plain_key, CONTEXT_KEYS))


def settle_details(record: Record, options: Options) -> Record:
    spans, changes = [], []
    for given in record.spans:
        span, unread = _read_details(given, options)
        spans.append(span)
        if unread and not span.dropped:
            names = ", ".join(f'"{name}"' for name in sorted(unread))
            note = f"left out: a span's {names}. --attributes or --id-field reads one"
            changes.append(record.change(note, span))
    return record.changed(changes, annotations=spans) if spans else record


def note_missing_ids(records: list[Record], id_field: str | None) -> list[Record]:
    if not id_field or any(span.kb_id for r in records for span in r.spans):
        return records
    note = f'no span has an identifier under "{id_field}", which --id-field or --fields names'
    return [replace(record, notes=[*record.notes, note]) for record in records]


def _read_details(span: Annotation, options: Options) -> tuple[Annotation, list[str]]:
    if not (span.details or span.kb_id or options.id_field):
        return span, []
    details = {str(key): v for key, v in span.details.items() if not _is_blank(v)}
    attributes, kb_id = dict(span.attributes), read_kb_id(span.kb_id)
    named = [options.id_field] if options.id_field else []
    if key := find_key(attributes, named):
        kb_id = read_kb_id(attributes.pop(key))
    elif key := find_key(details, named or ID_KEYS) or find_key(details, ["kb_id"]):
        kb_id = read_kb_id(details.pop(key))
    name, kb_score = details.pop("kb_name", span.kb_name), details.pop("kb_score", span.kb_score)

    unread = []
    for key, value in details.items():
        if _is_attribute(key, value, options.attributes or ()):
            attributes.update({key: read} if (read := read_value(value)) else {})
        elif plain_key(key) not in _REDUNDANT and plain_key(key) not in _VERDICTS:
            unread.append(key)
    return replace(
        span,
        attributes=attributes,
        kb_id=kb_id,
        kb_name=str(name) if kb_id and name else None,
        kb_score=kb_score if kb_id and isinstance(kb_score, float | int) else None,
        dropped=span.dropped or _find_withdrawal(details),
        details={},
    ), unread


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def _is_attribute(key: str, value: Any, chosen: Sequence[str]) -> bool:
    """Flags and context keys count by default. Others may hold names or dates, so are opt-in."""
    if key in chosen:
        return True
    is_flag = isinstance(value, bool | str) and str(value).lower() in ("true", "false")
    is_context = plain_key(key) in _CONTEXT and not isinstance(value, dict)
    return is_context or (is_flag and plain_key(key) not in _VERDICTS)


def _find_withdrawal(details: Mapping[str, Any]) -> str | None:
    def says(name: str) -> bool | str | None:
        return read_value(details[key]) if (key := find_key(details, [name])) else None

    if marked := next((name for name in _WITHDRAWN if says(name) is True), None):
        return f"marked as {marked}"
    if says("is_entity") is False:
        return "marked as not an entity"
    if says("alternative") is True or says("manually_created") is True:
        return None
    if says("validated") is False:
        return "a suggestion that nobody validated"
    return "marked as not correct" if says("correct") is False else None
