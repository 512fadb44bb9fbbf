"""Long texts cut into paragraphs, and which of those have been annotated."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..data.annotations.mentions import Range
from ..data.records.output import set_aside
from ..data.records.record import WHOLE_FILE, Record
from ..util.digests import text_digest

MAX_CHARS = 3000
DOCUMENT, OFFSET = "passage_of", "passage_offset"

_STOP = r"[.!?][\"'”’)\]]*"
# In order of preference. A passage ends at the first paragraph break, or else as late as it can.
_PARAGRAPH_ENDS = (re.compile(r"\n[^\S\n]*\n"), re.compile(rf"{_STOP}[^\S\n]*\n"))
_OTHER_ENDS = (
    re.compile(rf"{_STOP}\s+(?=[^\sa-z])|[。！？]"),
    re.compile(r"\n"),
    re.compile(r"\s"),
)
_WORD = re.compile(r"\S+")
# Length of the prefix used to search for an annotated text inside a longer one.
_OPENING = 40


def find_passages(text: str, max_chars: int) -> Iterator[Range]:
    """Passage offsets, without the whitespace between them. A heading joins what follows it."""
    start, last = 0, len(text.rstrip())
    while start < last:
        while text[start].isspace():
            start += 1
        end = _find_end(text, start + max_chars // 10, min(start + max_chars, last), last)
        yield start, start + len(text[start:end].rstrip())
        start = end


def _find_end(text: str, earliest: int, latest: int, last: int) -> int:
    if found := _PARAGRAPH_ENDS[0].search(text, earliest, latest):
        return found.end()
    if latest == last:
        return last
    if found := _PARAGRAPH_ENDS[1].search(text, earliest, latest):
        return found.end()
    for pattern in _OTHER_ENDS:
        if ends := [each.end() for each in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def passage_record(record: Record, start: int, end: int) -> Record:
    text = record.text[start:end]
    name = record.path.name + ("" if record.name == WHOLE_FILE else f", {record.name}")
    document = record.fields.get("id", record.fields.get("file", name))
    # Lists of spans or tokens, and Prodigy's hashes, are true only of the whole text.
    fields = {
        key: text if key == record.text_key else value
        for key, value in record.fields.items()
        if not isinstance(value, list) and key not in ("spans", "_input_hash", "_task_hash")
    }
    for key in (DOCUMENT, OFFSET):
        set_aside(fields, key)
    tokens = [(max(a, start), min(b, end)) for a, b in record.tokens or () if a < end and b > start]
    return Record(
        path=record.path,
        name=f"{record.name}, from character {start}",
        text=text,
        text_key=record.text_key,
        fields={**fields, "id": f"{document}:{start}", DOCUMENT: document, OFFSET: start},
        tokens=[(a - start, b - start) for a, b in tokens] or None,
    )


class Annotated:
    """Texts that are already annotated and so must not be selected, stored as digests."""

    def __init__(self, digests: Iterable[bytes], max_chars: int):
        self.digests, self.max_chars = set(digests), max_chars
        self.lengths: defaultdict[str, set[int]] = defaultdict(set)  # keyed by prefix

    def is_long(self, text: str) -> bool:
        return 0 < self.max_chars < len(text)

    def add(self, text: str) -> None:
        text = text.strip()
        self.digests.add(text_digest(text))
        if len(text) >= _OPENING:
            self.lengths[text[:_OPENING]].add(len(text))
        if self.is_long(text):
            passages = find_passages(text, self.max_chars)
            self.digests.update(text_digest(text[start:end]) for start, end in passages)

    def leave_out(self, record: Record) -> Iterator[Record]:
        """Yield what is not yet annotated: a short text whole, or a long text's passages."""
        text = record.text
        if record.faults or record.skipped:
            yield record
        elif text_digest(text) in self.digests:
            return
        elif not self.is_long(text):
            yield record
        else:
            done = list(self._find_in(text))
            for start, end in find_passages(text, self.max_chars):
                overlaps = any(first < end and start < last for first, last in done)
                if not overlaps and text_digest(text[start:end]) not in self.digests:
                    yield passage_record(record, start, end)

    def _find_in(self, text: str) -> Iterator[Range]:
        """Locate annotated texts in `text`: a user or an earlier run may have cut it elsewhere."""
        for start in (word.start() for word in _WORD.finditer(text)) if self.lengths else ():
            for length in self.lengths.get(text[start : start + _OPENING], ()):
                if text_digest(text[start : start + length]) in self.digests:
                    yield start, start + length
