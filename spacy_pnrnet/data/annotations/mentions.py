"""The `Mention` type, used for both gold and predictions, and helpers for character ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

Range = tuple[int, int]
# Scoring treats two mentions as the same if their fragments and label are equal.
Key = tuple[tuple[Range, ...], str]


@dataclass(frozen=True)
class Mention:
    """One occurrence of an entity in a text.

    start, end: The character offsets of the whole mention, gaps included. The end is exclusive.
    fragments: The character ranges of its parts, such as ((3, 8), (18, 27)). Most have only one.
    gaps: The character ranges between its fragments.
    label: Its entity type, such as "PER".
    attributes: A dict such as {"Assertion": "Negated"}. An attribute with no value is True.
    attribute_values: The same as a list of strings, such as ["Assertion=Negated"].
    score: The model's confidence from 0 to 1, or None for an annotation.
    text: The text of its fragments, joined by spaces. It may be None if you made the Mention.
    kb_id: Its knowledge base id, such as "CL:0000653", or None.
    kb_name, kb_score: That entry's preferred name, and the linker's confidence, from 0 to 1.
    """

    fragments: tuple[Range, ...]
    label: str
    attributes: Mapping[str, str | bool] = field(default_factory=dict, hash=False)
    score: float | None = None
    text: str | None = field(default=None, compare=False)
    kb_id: str | None = field(default=None, kw_only=True)
    kb_name: str | None = field(default=None, kw_only=True, compare=False)
    kb_score: float | None = field(default=None, kw_only=True, compare=False)

    @classmethod
    def at(cls, start: int, end: int, label: str, **details: Any) -> Self:
        """A mention of one fragment."""
        return cls(((start, end),), label, **details)

    @property
    def start(self) -> int:
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        return self.fragments[-1][1]

    @property
    def gaps(self) -> list[Range]:
        if len(self.fragments) == 1:
            return []
        return [(end, start) for (_, end), (start, _) in pairwise(self.fragments)]

    @property
    def key(self) -> Key:
        return self.fragments, self.label

    @property
    def attribute_values(self) -> list[str]:
        """Its attributes as they are printed, such as "Assertion=Negated", or a flag's name."""
        return [describe_value(*pair) for pair in sorted(self.attributes.items()) if pair[1]]

    def text_in(self, text: str) -> str:
        return " ".join(text[start:end] for start, end in self.fragments)

    def overlaps(self, other: "Mention") -> bool:
        """Whether the two overlap, ignoring any gaps."""
        return self.start < other.end and other.start < self.end

    def shifted(self, by: int) -> Self:
        return replace(self, fragments=tuple((a + by, b + by) for a, b in self.fragments))


def describe_value(name: str, value: str | bool) -> str:
    return name if value is True else f"{name}={value}"


def reading_order(mention: Mention) -> tuple[int, int, str, tuple[Range, ...]]:
    """A sort key: by start, and then longest first."""
    return mention.start, -mention.end, mention.label, mention.fragments


def trim(text: str, start: int, end: int) -> Range:
    """The range without the whitespace at its edges."""
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    return start, start + len(covered.strip())


def split_tokens(tokens: Iterable[Range], fitting: Iterable[Mention]) -> list[Range]:
    """Split the tokens wherever a mention starts or ends inside one."""
    cuts = sorted({edge for mention in fitting for part in mention.fragments for edge in part})
    return [
        part
        for start, end in tokens
        for part in pairwise(
            [start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end]
        )
    ]
