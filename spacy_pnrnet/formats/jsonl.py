"""The plain shape: {"text": "...", "spans": [{"start": 0, "end": 5, "label": "PER"}]}."""

from collections.abc import Iterator, Sequence

from .doccano import is_doccano
from .json_item import Item
from .options import Options, Unit
from .record import Record


def is_plain(item: Item) -> bool:
    return "spans" in item.data


def read_plain(items: Sequence[Item], options: Options) -> Iterator[Record]:
    for item in items:
        if not is_plain(item) and is_doccano(item):
            raise item.error('its spans are not under "spans", where other records have theirs.')
        spans = [item.span(span) for span in item.list_in(item.data, "spans")]
        annotator = item.data.get("annotator")
        yield item.record(
            text=item.text(options.text_field or "text"),
            annotations=None if item.data.get("spans") is None else spans,
            units=(Unit.CODEPOINTS,),
            annotator=None if annotator is None else str(annotator),
        )
