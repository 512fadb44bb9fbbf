"""The component that `--keep-terms` adds: a term list's matches, where pnrnet found nothing."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.tokens import Doc

from ..annotations.mentions import reading_order
from ..annotations.span_groups import mentions, set_mentions
from ..lexicon.matching import Term, TermMatcher

_FILE = "terms.msgpack"


class TermAdder:
    def __init__(self, spans_key: str):
        self.spans_key = spans_key
        self.matcher = TermMatcher([])

    def __call__(self, doc: Doc) -> Doc:
        found = mentions(doc, self.spans_key)
        taken = {i for mention in found for i in range(mention.start, mention.end)}
        matches = (m for m in self.matcher(doc) if taken.isdisjoint(range(m.start, m.end)))
        added = [replace(match, score=None) for match in matches]
        set_mentions(doc, sorted([*found, *added], key=reading_order), self.spans_key)
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        terms, excluded = list(map(list, self.matcher.terms)), sorted(self.matcher.excluded)
        return srsly.msgpack_dumps([terms, excluded, self.matcher.nests])

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        terms, excluded, nests = srsly.msgpack_loads(data)
        self.matcher = TermMatcher([Term(*term) for term in terms])
        self.matcher.excluded, self.matcher.nests = set(map(tuple, excluded)), nests
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, _FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, _FILE).read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return TermAdder, (self.spans_key,), self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)
