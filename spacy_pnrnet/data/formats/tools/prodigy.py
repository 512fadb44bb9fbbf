"""Prodigy's `db-out`, and the tasks that its span recipes take."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...annotations.coverage import Coverage
from ...annotations.mentions import split_tokens
from ...records.item import Item
from ...records.json_files import write_json_lines
from ...records.options import Options, Unit
from ...records.output import Output, set_aside
from ...records.record import REJECTED, Annotation, Record
from ..general.jsonl import other_fields
from .joined_parts import Relation, join_parts

# In these interfaces, a person accepts or rejects one suggestion and ignores the rest of the text.
_BINARY_VIEWS = ("ner", "spans", "classification")
_ANSWERS = {"accept": None, "reject": "rejected", "ignore": "ignored"}
# Prodigy names an unnamed session after its start time.
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
# What Prodigy itself puts on a span.
_BOOKKEEPING = ("input_hash", "source", "priority")
# No recipe shows both overlapping spans and relations, so discontinuous mentions go under this
# extra key, which Prodigy passes through to its export.
_WITH_GAPS = "mentions_with_gaps"
_UNSEEN = "a predicted mention with gaps, which Prodigy does not show, so its text is partial gold"
_UNSEEN_ID = "a predicted id, which Prodigy does not show. --id-field kb_id reads it"


def is_prodigy(item: Item) -> bool:
    has_own_key = bool(item.data.keys() & {"_input_hash", _WITH_GAPS})
    return has_own_key or item.data.get("answer") in list(_ANSWERS)


def read_prodigy(item: Item, options: Options) -> Iterator[Record]:
    data = item.data
    answer, spans = str(data.get("answer")), item.list_in(data, "spans")
    is_binary = bool(data.get("_is_binary", data.get("_view_id") in _BINARY_VIEWS))
    skipped = _ANSWERS.get(answer, "never answered")
    if is_binary and answer in ("accept", "reject"):
        # Rejecting several spans at once does not say which is wrong.
        is_clear = len(spans) == 1 or (spans and answer == "accept")
        skipped = None if is_clear else "a yes or no answer that is not about one span"
    if skipped:
        yield item.record(skipped=skipped)
        return
    annotations, left_out = _read_mentions(item, spans)
    for place, span in enumerate(() if options.id_field else annotations):
        # Accepting a span says nothing of a model's id, which the span recipes do not show.
        if span.details.get("kb_id") and (span.score is not None or "kb_score" in span.details):
            details = {k: v for k, v in span.details.items() if not k.startswith("kb_")}
            annotations[place] = replace(span, details=details)
            left_out.append(_UNSEEN_ID)
    if answer == "reject":
        annotations = [replace(span, dropped=REJECTED) for span in annotations]
    with_gaps = [_read_span(item, span) for span in item.list_in(data, _WITH_GAPS)]
    unseen = [_UNSEEN for span in with_gaps if span.score is not None]
    session = str(data.get("_annotator_id") or data.get("_session_id") or "")
    yield item.text_record(
        options,
        *("spans", "tokens", "answer", "relations", _WITH_GAPS),
        annotations=[*annotations, *(span for span in with_gaps if span.score is None)],
        coverage=Coverage(partial=is_binary or bool(unseen)),
        is_reviewed=True,
        units=(Unit.CODEPOINTS,),
        annotator="unnamed" if not session or _TIMESTAMP.fullmatch(session) else session,
    ).leaving_out([*left_out, *unseen])


def _read_mentions(item: Item, spans: list[Any]) -> tuple[list[Annotation], list[str]]:
    """Read the spans, and join parts by relations, which refer to spans by offsets and label."""
    regions: dict[Hashable, list[Annotation]] = {}
    for span in spans:
        regions.setdefault(_region(span), []).append(_read_span(item, span))
    relations = (
        Relation(_region(each.get("head_span")), _region(each.get("child_span")), each.get("label"))
        for each in (r if isinstance(r, dict) else {} for r in item.list_in(item.data, "relations"))
    )
    return join_parts(regions, relations, item.error)


def _region(span: Any) -> str:
    return str([span.get(k) for k in ("start", "end", "label")] if isinstance(span, dict) else span)


def _read_span(item: Item, data: Any) -> Annotation:
    span = item.span(data)
    details = {key: value for key, value in span.details.items() if key not in _BOOKKEEPING}
    score = details.pop("score") if isinstance(details.get("score"), int | float) else span.score
    span = replace(span, score=score, details=details)
    if isinstance(data, dict) and (answer := data.get("answer", "accept")) != "accept":
        return replace(span, dropped=REJECTED if answer == "reject" else "ignored")
    # Spans often have no text to check their offsets against, so take it from their tokens.
    match data:
        case {"token_start": int(first), "token_end": int(last)} if span.text is None:
            tokens = item.list_in(item.data, "tokens")[first : last + 1]
            words = [item.span({**t, "label": ""}) for t in tokens if isinstance(t, dict)]
            if words and (words[0].start, words[-1].end) == (span.start, span.end):
                return replace(span, text=" ".join(word.text or "" for word in words))
    return span


def write_prodigy(records: Iterable[Record], output: Output) -> None:
    write_json_lines(output.path, (_describe(record, output) for record in records))


def _describe(record: Record, output: Output) -> dict[str, Any]:
    """Build a task. It includes tokens, since Prodigy refuses spans misaligned with its own."""
    text, fields = record.text, other_fields(record)
    # Left over from an earlier task, these keys would mark this one as answered or a duplicate.
    answered = ("answer", "_input_hash", "_task_hash", "_view_id", "_is_binary")
    for key in ("tokens", _WITH_GAPS, *answered):
        set_aside(fields, key)
    spans = output.spans(record, scores=True)
    tokens = split_tokens(record.tokens or (), spans)
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    task = {
        **fields,
        "text": text,
        "tokens": [
            {"text": text[a:b], "start": a, "end": b, "id": i, "ws": b < after}
            for i, ((a, b), after) in enumerate(zip(tokens, [*starts[1:], len(text)], strict=False))
        ],
        "spans": [
            {
                "start": span.start,
                "end": span.end,
                "token_start": bisect_right(ends, span.start),
                "token_end": bisect_left(starts, span.end) - 1,
                **_details(span),
            }
            for span in spans
        ],
    }
    if with_gaps := [span for span in record.spans if span.gaps]:
        task[_WITH_GAPS] = [
            {"start": span.start, "end": span.end, "fragments": span.fragments}
            # The reader tells predictions from gold here by whether they have a score.
            | _details(replace(span, score=(span.score or 0.0) if record.is_predicted else None))
            for span in with_gaps
        ]
    if record.annotations is None:
        del task["spans"]
    elif not record.is_predicted:
        task["answer"] = "accept"
    return task


def _details(span: Annotation) -> dict[str, Any]:
    score = None if span.score is None else round(span.score, 4)
    details = {"label": span.label, "score": score, "kb_id": span.kb_id, "kb_score": span.kb_score}
    return {key: value for key, value in details.items() if value is not None}
