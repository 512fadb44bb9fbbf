"""Prodigy's `db-out`, and the tasks that its span recipes take."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..annotations.coverage import Coverage
from ..annotations.mentions import split_tokens
from ..records.item import Item
from ..records.json_files import write_json_lines
from ..records.options import Options, Unit
from ..records.output import Output, set_aside
from ..records.record import REJECTED, Annotation, Record
from .jsonl import other_fields

# In these a person judges one suggestion, and says nothing of the rest of the text.
_BINARY_VIEWS = ("ner", "spans", "classification")
_ANSWERS = {"accept": None, "reject": "rejected", "ignore": "ignored"}
# A session that nobody named is called after the time at which it began.
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")


def is_prodigy(item: Item) -> bool:
    return "_input_hash" in item.data or item.data.get("answer") in list(_ANSWERS)


def read_prodigy(item: Item, options: Options) -> Iterator[Record]:
    data = item.data
    answer, spans = str(data.get("answer")), item.list_in(data, "spans")
    is_binary = bool(data.get("_is_binary", data.get("_view_id") in _BINARY_VIEWS))
    skipped = _ANSWERS.get(answer, "never answered")
    if is_binary and answer in ("accept", "reject"):
        # A no to several spans at once does not say which is wrong.
        is_clear = len(spans) == 1 or (spans and answer == "accept")
        skipped = None if is_clear else "a yes or no answer that is not about one span"
    if skipped:
        yield item.record(skipped=skipped)
        return
    annotations = [_read_span(item, span) for span in spans]
    if answer == "reject":
        annotations = [replace(span, dropped=REJECTED) for span in annotations]
    session = str(data.get("_annotator_id") or data.get("_session_id") or "")
    yield item.text_record(
        options,
        *("spans", "tokens", "answer", "relations"),
        annotations=annotations,
        coverage=Coverage(partial=is_binary),
        units=(Unit.CODEPOINTS,),
        annotator="unnamed" if not session or _TIMESTAMP.fullmatch(session) else session,
    ).leaving_out("a relation" for _ in item.list_in(data, "relations"))


def _read_span(item: Item, data: Any) -> Annotation:
    span = item.span(data)
    if isinstance(data, dict) and (answer := data.get("answer", "accept")) != "accept":
        return replace(span, dropped=REJECTED if answer == "reject" else "ignored")
    # Tokens carry their text, where spans often do not.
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
    """A task has its tokens, since Prodigy refuses a span that does not fit those it makes."""
    text, fields = record.text, other_fields(record)
    # An earlier task's would make this one pass as answered, or as a repeat.
    for key in ("tokens", "answer", "_input_hash", "_task_hash", "_view_id", "_is_binary"):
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
                "label": span.label,
                **({} if span.score is None else {"score": round(span.score, 4)}),
            }
            for span in spans
        ],
    }
    if record.annotations is None:
        del task["spans"]
    elif not record.is_predicted:
        task["answer"] = "accept"
    return task
