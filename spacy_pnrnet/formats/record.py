"""What every reader yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import InputError
from .options import Unit


class Annotation(NamedTuple):
    """A labelled range, as the file gives it. The end is exclusive."""

    start: int
    end: int
    label: str
    text: str | None = None  # what the file says that it covers
    gaps: tuple[tuple[int, int], ...] = ()  # between its fragments
    repaired: str | None = None  # what the reader had to put right
    dropped: str | None = None  # why it is not gold

    @classmethod
    def of_fragments(
        cls, fragments: Sequence[tuple[int, int]], label: str, text: str | None = None
    ) -> Self:
        edges = [edge for fragment in sorted(fragments) for edge in fragment]
        gaps = tuple(zip(edges[1:-1:2], edges[2::2], strict=True))
        return cls(edges[0], edges[-1], label, text, gaps)

    def __str__(self) -> str:
        return f"the span {self.start}-{self.end} {self.label!r}"


class Change(NamedTuple):
    """A repair or a drop. One of a whole record has no offsets or label."""

    file: str
    record: str
    start: int | None
    end: int | None
    label: str | None
    change: str


class RecordError(InputError):
    def __init__(self, path: Path, name: str, cause: str):
        super().__init__(f"{path}, {name}: {cause}")


@dataclass(frozen=True, kw_only=True)
class Record:
    """One text, and one person's annotations of it."""

    path: Path
    name: str  # how to find it in the file, such as "line 12"
    text: str = ""
    annotations: Sequence[Annotation] | None = None  # None if nobody annotated it
    skipped: str | None = None  # why it is not gold
    fields: Mapping[str, Any] = field(default_factory=dict)  # what a split may group by

    # What the annotations' offsets may count. With none, they index `text` as it is.
    units: Sequence[Unit] = ()
    had_byte_order_mark: bool = False  # which offsets may count too
    loose_texts: bool = False  # whether a right span's stored text can be longer or shorter

    annotator: str | None = None  # given by formats in which a text can recur
    empty_is_untouched: bool = False  # whether the tool lists texts that they never opened

    tokens: Sequence[tuple[int, int]] | None = None  # the corpus's own, kept if given
    sentence_starts: Sequence[int] | None = None
    find_sentences: bool = False
    benchmark: bool = False  # whose gold must stay exact for scores to be comparable

    changes: Sequence[Change] = ()  # made since it was read

    def change(self, description: str, annotation: Annotation | None = None) -> Change:
        start, end, label = annotation[:3] if annotation else (None, None, None)
        return Change(str(self.path), self.name, start, end, label, description)

    def changed(self, changes: Sequence[Change], **fields: Any) -> Self:
        return replace(self, changes=[*self.changes, *changes], **fields)

    def error(self, cause: str) -> RecordError:
        return RecordError(self.path, self.name, cause)
