"""Abbreviations that a text defines in brackets, by the rule of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..annotations.mentions import Mention

_BRACKETED = re.compile(r"(?<=\S)\s*[(\[]\s*([^\W_][\w\-+'./]{1,9})\s*[)\];,]")
_WORD, _WORD_START = re.compile(r"\w"), re.compile(r"(?<!\w)(?=(\w.))")
_LONGEST_SHORT_FORM, _LOOK_BACK = 10, 200


class Definition(NamedTuple):
    short: str
    start: int  # of the long form
    end: int


def find_definitions(text: str) -> Iterator[Definition]:
    for bracket in _BRACKETED.finditer(text):
        short, end = bracket[1], bracket.start()
        if any(map(str.isupper, short)) and (start := _find_start(text, end, short)) is not None:
            yield Definition(short, start, end)


def _find_start(text: str, end: int, short: str) -> int | None:
    """The long form has the short one's letters in order, the first at the start of a word."""
    letters, place = [letter.lower() for letter in short if letter.isalnum()], end
    for left in reversed(range(len(letters))):
        for place in range(place - 1, max(end - _LOOK_BACK, 0) - 1, -1):  # noqa: B020
            is_first = not text[place - 1 : place].isalnum()
            if text[place].lower() == letters[left] and (left or is_first):
                break
        else:
            return None
    long = text[place:end]
    is_short_enough = len(long.split()) <= min(len(letters) + 5, 2 * len(letters))
    return place if is_short_enough and len(long) > len(short) else None


def follow_definitions(text: str, found: Sequence[Mention]) -> list[Mention]:
    """An abbreviation that the text defines is whatever its long form is, wherever it occurs."""
    definitions = {each.short: each for each in reversed(list(find_definitions(text)))}
    kept = [mention for mention in found if mention.text_in(text) not in definitions]
    ending_at: dict[int, list[Mention]] = {}
    for mention in kept:
        ending_at.setdefault(mention.end, []).append(mention)
    longs = {
        short: max(ending_at[definition.end], key=lambda mention: mention.score or 1)
        for short, definition in definitions.items()
        if definition.end in ending_at
    }
    openings = {short[:2] for short in longs}
    starts = (word.start() for word in _WORD_START.finditer(text) if word[1] in openings)
    for start in starts if longs else ():
        for end in range(start + 2, min(start + _LONGEST_SHORT_FORM, len(text)) + 1):
            if (long := longs.get(text[start:end])) and not _WORD.match(text, end):
                kept.append(Mention.at(start, end, long.label, score=long.score))
    return kept
