"""An index of phrases by their normalised form. Searching is read-only."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .folding import Atoms, Folding

_BLANK_LINE = re.compile(r"\n\s*\n")


class Hit(NamedTuple):
    start: int
    end: int
    number: int  # of the phrase, in the order in which they were added
    is_inflected: bool = False


class PhraseIndex:
    def __init__(self, folding: Folding):
        self.folding = folding
        # The phrases, their sorted keys (searched like a trie), and each key's phrase number.
        self._tables: tuple[list[str], list[str], list[int]] = [], [], []

    def add(self, phrases: Sequence[str]) -> None:
        known, keys, numbers = self._tables
        keys = [*keys, *map(self.folding.key, phrases)]
        numbers = [*numbers, *range(len(known), len(keys))]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self._tables = [*known, *phrases], [keys[i] for i in order], [numbers[i] for i in order]

    def find(self, atoms: Atoms) -> Iterator[Hit]:
        phrases, keys, numbers = self._tables
        for first, key in enumerate(atoms.keys if keys else ()):
            place, last = 0, first
            while (place := bisect_left(keys, key, place)) < len(keys):
                start, end = atoms.ranges[first][0], atoms.ranges[last][1]
                while place < len(keys) and keys[place] == key:
                    number = numbers[place]
                    yield from self._confirm(atoms.text, start, end, phrases[number], number)
                    place += 1
                last += 1
                if last == len(atoms.keys) or place == len(keys):
                    break
                if not keys[place].startswith(key):
                    break
                key = f"{key} {atoms.keys[last]}"

    def _confirm(self, text: str, start: int, end: int, phrase: str, number: int) -> Iterator[Hit]:
        if not phrase or _BLANK_LINE.search(text, start, end):
            return
        if text[start:end] == phrase:
            yield Hit(start, end, number)
            return
        found, listed = self.folding.spelling(text[start:end]), self.folding.spelling(phrase)
        has_case = not _needs_its_case(phrase) or listed in (found, found.removesuffix("s"))
        if has_case and self.folding.is_inflection(found, listed):
            yield Hit(start, end, number, self.folding.lower(found) != self.folding.lower(listed))

    def save(self) -> list[Any]:
        """Omits the phrases, which `TermMatcher` saves."""
        return [self.folding.version, *self._tables[1:]]

    def load(self, phrases: list[str], saved: Sequence[Any]) -> None:
        version, keys, numbers = saved
        if version == self.folding.version:
            self._tables = phrases, keys, numbers
        else:
            self._tables = [], [], []
            self.add(phrases)


def _needs_its_case(phrase: str) -> bool:
    """True for short terms such as "NO", "AIDS" and "Ca", which are other words in lower case."""
    if not any(map(str.isupper, phrase)):
        return False
    return len(phrase) <= 3 or (len(phrase) <= 5 and not phrase.istitle())
