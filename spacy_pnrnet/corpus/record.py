"""What every reader yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple, Self

from ..errors import InputError


class Annotation(NamedTuple):
    """A labelled range of characters, as the file gives it. The end is exclusive."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, kw_only=True)
class Record:
    """One text and its gold. All offsets count characters of `text`."""

    path: Path
    name: str  # how to find it in the file, such as "line 12"
    text: str
    annotations: Sequence[Annotation] | None  # None if nobody annotated it
    tokens: Sequence[tuple[int, int]] | None = None  # the corpus's own, kept if given
    sentence_starts: Sequence[int] | None = None

    @classmethod
    def from_words(
        cls,
        path: Path,
        name: str,
        words: Sequence[str],
        spans: Sequence[tuple[int, int, str]],
        sentence_starts: Sequence[int],
    ) -> Self:
        """For formats that count in tokens. A span's end is exclusive."""
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        return cls(
            path=path,
            name=name,
            text=" ".join(words),
            annotations=[Annotation(starts[a], starts[b] - 1, label) for a, b, label in spans],
            tokens=[(start, stop - 1) for start, stop in pairwise(starts)],
            sentence_starts=[starts[i] for i in sentence_starts],
        )


class RecordError(InputError):
    def __init__(self, path: Path, name: str, cause: str):
        super().__init__(f"{path}, {name}: {cause}")
