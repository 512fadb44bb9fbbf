"""doccano's exports, in each shape that its releases have written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .json_item import Item
from .options import Options, Unit
from .record import Annotation, Record

_SPAN_KEYS = ("entities", "annotations", "labels", "label")
_OFFSET_KEYS = ("start_offset", "end_offset", "label")


def is_doccano(item: Item) -> bool:
    return any(isinstance(item.data.get(key), list) for key in _SPAN_KEYS)


def read_doccano(items: Sequence[Item], options: Options) -> Iterator[Record]:
    """Each user has a file, named after them, unless spans say whose they are."""
    for item in items:
        key = next((key for key in _SPAN_KEYS if isinstance(item.data.get(key), list)), None)
        if key is None:
            raise item.error(f"expected a list of spans under one of {', '.join(_SPAN_KEYS)}.")
        by_user: defaultdict[str, list[Annotation]] = defaultdict(list)
        for span in item.data[key]:
            user = span.get("user", item.path.stem) if isinstance(span, dict) else item.path.stem
            by_user[str(user)].append(item.span(span, _OFFSET_KEYS))
        text_key = "data" if "data" in item.data and "text" not in item.data else "text"
        for user, spans in (by_user or {item.path.stem: []}).items():
            yield item.record(
                text=item.text(options.text_field or text_key),
                annotations=spans,
                units=(Unit.UTF16,),
                annotator=user,
                empty_is_untouched=True,
            )
