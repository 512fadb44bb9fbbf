"""JSON arrays and JSON Lines, and which tool's shape their objects have."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from .doccano import is_doccano, read_doccano
from .json_item import Item
from .jsonl import is_plain, read_plain
from .label_studio import is_label_studio, read_label_studio
from .options import Options
from .prodigy import is_prodigy, read_prodigy
from .record import Record, RecordError
from .sources import Source
from .token_json import is_token_json, read_token_json

Reader = Callable[[Sequence[Item], Options], Iterable[Record]]
# In the order that they are tried.
JSON_READERS: dict[str, tuple[Callable[[Item], bool], Reader]] = {
    "prodigy": (is_prodigy, read_prodigy),
    "label-studio": (is_label_studio, read_label_studio),
    "jsonl": (is_plain, read_plain),
    "token-json": (is_token_json, read_token_json),
    "doccano": (is_doccano, read_doccano),
}
_VALUE_START = re.compile(r"[^\s\ufeff]")


def read_json(source: Source, options: Options) -> Iterable[Record]:
    items = list(_read_items(source))
    for name, (has_shape, read) in JSON_READERS.items():
        if name == options.format or (not options.format and any(map(has_shape, items))):
            return read(items, options)
    if not items:
        return [Record(path=source.path, name="the whole file", skipped="an empty file")]
    raise items[0].error(
        f"no known format has the keys {', '.join(items[0].data)}. The plain one is "
        '{"text": "...", "spans": [{"start": 0, "end": 3, "label": "PER"}]}.'
    )


def _read_items(source: Source) -> Iterator[Item]:
    text, decoder = source.text(), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while first := _VALUE_START.search(text, end):
        line += text.count("\n", counted, first.start())
        counted = first.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise RecordError(source.path, f"line {line}", f"not JSON ({error}).") from None
        named = [(f"line {line}", value)]
        if isinstance(value, list):
            named = [(f"record {number}", data) for number, data in enumerate(value, start=1)]
        for name, data in named:
            if not isinstance(data, dict):
                raise RecordError(source.path, name, f"expected an object, not {data!r:.40}.")
            yield Item(source.path, name, data)
