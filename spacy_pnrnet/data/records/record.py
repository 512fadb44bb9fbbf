"""The `Record` type, which every format's reader yields and every writer takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...errors import InputError
from ..annotations.coverage import COMPLETE, Coverage
from ..annotations.mentions import Mention
from .options import Unit

WHOLE_FILE = "the whole file"
REJECTED = "rejected"  # the value of `Annotation.dropped` for a span known to be wrong
# What corpora, databases and spreadsheets write for no id. "NA" is Namibia.
_NO_ID = re.compile(
    r"([\w.-]+:)?(|-+|-1|\?|NIL|nan|NaN|<NA>|\\N|(?i:#?n/a|null|none|cui-less)|#[A-Z/0]+[!?])"
)


@dataclass(frozen=True, kw_only=True)
class Annotation(Mention):
    """A mention as read from a file. `text` is the span's text as the file stores it."""

    name: str | None = None  # its location in the file, if not the same as the record's
    repaired: str | None = None  # what the reader had to fix
    dropped: str | None = None  # why it is not gold
    has_no_span: bool = False  # gold with no Span, which an earlier conversion kept for scoring
    # The span's other keys in the file. Each becomes its id or an attribute, or counts as unread.
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, mention: Mention, **details: Any) -> Self:
        link = {name: getattr(mention, name) for name in ("kb_id", "kb_name", "kb_score")}
        known = mention.fragments, mention.label, mention.attributes, mention.score
        return cls(*known, **link | details)

    def __str__(self) -> str:
        return f"the span {self.start}-{self.end} {self.label!r}"


def read_kb_id(given: object) -> str | None:
    """Join the ids of a composite mention with "|". A placeholder such as "N/A" is no id."""
    parts = given if isinstance(given, list) else [] if given is None else [given]
    # pandas makes floats of a column of numbers that has an empty cell.
    texts = (str(int(p) if isinstance(p, float) and p % 1 == 0 else p).strip() for p in parts)
    # Within a composite, PubTator's "-1" holds the place of a part.
    ids = [id_ for id_ in "|".join(texts).split("|") if id_ == "-1" or not _NO_ID.fullmatch(id_)]
    return "|".join(ids) if set(ids) - {"-1"} else None


class Change(NamedTuple):
    """A repair or a drop. If it concerns a whole record, it has no offsets or label."""

    file: str
    record: str
    start: int | None
    end: int | None
    label: str | None
    change: str


class RecordError(InputError):
    def __init__(self, path: Path, name: str, cause: str):
        super().__init__(path, name, cause)
        self.path, self.name, self.cause = path, name, cause

    def __str__(self) -> str:
        return f"{describe_place(self.path, self.name)}: {self.cause}"


def describe_place(path: Path | str, name: str) -> str:
    return str(path) if name == WHOLE_FILE else f"{path}, {name}"


@dataclass(frozen=True, kw_only=True)
class Record:
    """One text, and one person's or pipeline's mentions in it."""

    path: Path
    name: str = WHOLE_FILE  # its location in the file, such as "line 12"
    origin: str | None = None  # where it was first read, if it has been converted since
    text: str = ""
    annotations: Sequence[Annotation] | None = None  # None if nobody annotated it
    coverage: Coverage = COMPLETE
    source: str | None = None  # its file or folder, whose texts are annotated for the same labels
    is_predicted: bool = False
    model_version: str | None = None  # the name and version of the pipeline that predicted it
    is_reviewed: bool = False  # a tool says that a person accepted its spans, whatever their scores
    skipped: str | None = None  # why it is not gold
    faults: Sequence[RecordError] = ()  # why it cannot be read
    fields: Mapping[str, Any] = field(default_factory=dict)  # metadata, such as its id
    text_key: str = "text"  # the key or column that held the text
    doc: bytes | None = None  # a serialized Doc, read from a DocBin for tagging or to write to one

    # The units that the offsets may be in. If empty, they are already indices into `text`.
    units: Sequence[Unit] = ()
    had_byte_order_mark: bool = False  # the offsets may include the mark
    loose_texts: bool = False  # whether a span's stored text may differ a little from `text`

    annotator: str | None = None  # set by formats in which several people can annotate one text
    people: Sequence[str] = ()  # what may name its annotator, if several share one folder
    annotator_is_file: bool = False  # `annotator` is a file name, and may only name a batch
    annotator_may_be_layer: bool = False  # `annotator` is a folder that may have only some labels
    empty_is_untouched: bool = False  # the tool also exports texts that nobody opened

    tokens: Sequence[tuple[int, int]] | None = None  # the corpus's own tokens, joined by spaces
    token_edges: frozenset[int] = frozenset()  # a tool's token boundaries in the original text
    sentence_starts: Sequence[int] | None = None
    find_sentences: bool = False
    benchmark: bool = False  # a benchmark's gold must stay exact, to keep scores comparable

    changes: Sequence[Change] = ()  # made since it was read
    notes: Sequence[str] = ()  # on how its file was understood, for the summary

    @property
    def spans(self) -> Sequence[Annotation]:
        """Its annotations, where it does not matter whether anyone annotated it."""
        return self.annotations or ()

    @property
    def place(self) -> str:
        return self.origin or describe_place(self.path, self.name)

    def change(self, description: str, about: Annotation | None = None) -> Change:
        if about is None:
            return Change(str(self.path), self.name, None, None, None, description)
        name = about.name or self.name
        return Change(str(self.path), name, about.start, about.end, about.label, description)

    def changed(self, changes: Sequence[Change], **fields: Any) -> Self:
        return replace(self, changes=[*self.changes, *changes], **fields)

    def leaving_out(self, things: Iterable[str]) -> Self:
        """A copy that notes each thing in the file that was not read, such as "a relation"."""
        return self.changed([self.change(f"left out: {thing}") for thing in things])

    def error(self, cause: str, about: Annotation | None = None) -> RecordError:
        return RecordError(self.path, (about and about.name) or self.name, cause)

    def failed(self, faults: Iterable[RecordError]) -> Self:
        return replace(self, faults=[*self.faults, *faults])


def bad_record(error: RecordError) -> Record:
    return Record(path=error.path, name=error.name, faults=[error])
