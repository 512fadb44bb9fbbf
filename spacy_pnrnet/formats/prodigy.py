"""Prodigy's `db-out`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from .json_item import Item
from .options import Options, Unit
from .record import Annotation, Record

# In these a person judges one suggestion, and says nothing of the rest of the text.
_BINARY_VIEWS = ("ner", "spans", "classification")
_ANSWERS = {"accept": None, "reject": "rejected", "ignore": "ignored"}
# A session that nobody named is called after the time at which it began.
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")


def is_prodigy(item: Item) -> bool:
    return "_input_hash" in item.data or item.data.get("answer") in list(_ANSWERS)


def read_prodigy(items: Sequence[Item], options: Options) -> Iterator[Record]:
    for item in items:
        data = item.data
        skipped = _ANSWERS.get(str(data.get("answer")), "never answered")
        if not skipped and data.get("_is_binary", data.get("_view_id") in _BINARY_VIEWS):
            skipped = "a yes or no answer, which is not full gold"
        if skipped:
            yield item.record(skipped=skipped)
            continue
        session = str(data.get("_annotator_id") or data.get("_session_id") or "")
        yield item.record(
            text=item.text(options.text_field or "text"),
            annotations=[_read_span(item, span) for span in item.list_in(data, "spans")],
            units=(Unit.CODEPOINTS,),
            annotator="unnamed" if not session or _TIMESTAMP.fullmatch(session) else session,
        )


def _read_span(item: Item, data: Any) -> Annotation:
    span = item.span(data)
    if isinstance(data, dict) and data.get("answer", "accept") != "accept":
        return span._replace(dropped="rejected")
    # Tokens carry their text, where spans often do not.
    match data:
        case {"token_start": int(first), "token_end": int(last)} if span.text is None:
            tokens = item.list_in(item.data, "tokens")[first : last + 1]
            edges = [item.span(token, ("start", "end", "text")) for token in tokens]
            if edges and (edges[0].start, edges[-1].end) == span[:2]:
                return span._replace(text=" ".join(token.label for token in edges))
    return span
