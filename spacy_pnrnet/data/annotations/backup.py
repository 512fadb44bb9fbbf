"""A copy of a span group's attrs, for when spaCy or a component makes a new group without them.

It is stored like an extension attribute on the first token, because `Doc.from_docs` keeps those
and shifts their offsets, and `Doc.to_json` can export them.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from spacy.tokens import Doc, Token

Attrs = Mapping[str, Any]


def save_backup(doc: Doc, spans_key: str, attrs: Attrs) -> None:
    for key in _find_keys(doc, spans_key):
        del doc.user_data[key]
    if not Token.has_extension(_name(spans_key)):  # `Doc.from_json` needs it.
        Token.set_extension(_name(spans_key), default=None, force=True)
    plain = dict(attrs)
    if "scores" in plain:
        scores = numpy.asarray(plain["scores"], dtype=float).tolist()
        plain["scores"] = [None if math.isnan(score) else score for score in scores]
    doc.user_data["._.", _name(spans_key), 0, None] = plain  # type: ignore[index]


def load_backup(doc: Doc, spans_key: str) -> Attrs:
    parts = sorted((key[2], doc.user_data[key]) for key in _find_keys(doc, spans_key))
    if not parts:  # Docs saved by version 0.1.1 keep the backup under another key.
        return doc.user_data.get(("pnrnet.mentions", spans_key), {})  # type: ignore[call-overload]
    return parts[0][1] if [offset for offset, _ in parts] == [0] else _join(parts)


def _name(spans_key: str) -> str:
    return f"pnrnet_{spans_key}"


def _find_keys(doc: Doc, spans_key: str) -> list[Any]:
    start = "._.", _name(spans_key)
    return [key for key in doc.user_data if isinstance(key, tuple) and key[:2] == start]


def _join(parts: Sequence[tuple[int, Attrs]]) -> Attrs:
    """Merge backups after `Doc.from_docs`. Each part is one Doc's start offset and its attrs."""
    names = ("scores", "attributes", "fragments", "spans", "links", "dropped", "dropped_ids")
    joined: dict[str, Any] = {name: [] for name in names}
    for offset, own in parts:
        count, dropped = len(own.get("spans", ())), own.get("dropped", ())
        joined["spans"] += _moved(own.get("spans", ()), offset)
        joined["scores"] += own.get("scores", ())[:count]
        joined["attributes"] += own.get("attributes", ())
        joined["fragments"] += [_moved(each, offset) for each in own.get("fragments", ())]
        joined["links"] += own.get("links") or [[None] * 3] * count
        joined["dropped"] += [[_moved(fragments, offset), *rest] for fragments, *rest in dropped]
        joined["dropped_ids"] += own.get("dropped_ids") or [None] * len(dropped)
    if any("scores" in own and "dropped" not in own for _, own in parts):  # It is not all gold.
        del joined["dropped"]
    if any("coverage" in own for _, own in parts):
        joined["coverage"] = _join_coverage([(at, own.get("coverage", {})) for at, own in parts])
    return joined


def _join_coverage(parts: Sequence[tuple[int, Attrs]]) -> Attrs:
    """Merge coverages conservatively: a label counts as annotated only if it is in every part."""

    def common(name: str) -> list[str] | None:
        given = [set(own[name]) for _, own in parts if own.get(name) is not None]
        return sorted(set.intersection(*given)) if given else None

    return {
        **{name: common(name) for name in ("labels", "attributes", "learned")},
        **{name: common(name) or [] for name in ("taught", "listed")},
        "partial": any(own.get("partial") for _, own in parts),
        "rejected": [each for at, own in parts for each in _moved(own.get("rejected", ()), at)],
    }


def _moved(ranges: Sequence[Sequence[Any]], offset: int) -> list[list[Any]]:
    return [[start + offset, end + offset, *rest] for start, end, *rest in ranges]
