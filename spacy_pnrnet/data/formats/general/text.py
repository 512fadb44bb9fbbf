"""Plain text: a file is one record."""

from collections.abc import Iterator

from ...records.options import Options
from ...records.record import Record
from ...records.sources import Source

TEXT_SUFFIXES = (".txt", ".text", ".md", "")
# spaCy's limit of a million characters is under this in any encoding.
_MAX_BYTES = 2**23


def read_text(source: Source, options: Options) -> Iterator[Record]:
    key, text = options.text_field or "text", source.text(_MAX_BYTES)
    yield Record(path=source.path, text=text, text_key=key, fields={"file": source.relative_name})
