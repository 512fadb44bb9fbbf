"""How a text is cut into windows (about a sentence) and pieces (a few windows), and batched.

Cuts depend only on the words, the texts of the tokens that are not whitespace. So they are the
same in training and prediction, and the text between two cuts is cut the same way in isolation.
"""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from itertools import accumulate, chain, compress, pairwise
from typing import Any, ClassVar, Self, TypeVar
from unicodedata import is_normalized
from weakref import WeakKeyDictionary

import numpy
from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc
from spacy.training import Example

from ..data.tokenizer import compose

Item = TypeVar("Item", bound=Sized)

MAX_WINDOW_WORDS = 80
# List markers and the like join the sentence after them.
_MIN_WINDOW_WORDS = 4

_CLOSERS = ")]}”’»」』）"
_STOPS = ".!?。！？।؟"
_ENDS_IN_STOP = re.compile(rf"[{_STOPS}][{re.escape(_CLOSERS)}\"']*$")
_LAST_CHARACTERS = frozenset(f"{_STOPS}{_CLOSERS}\"'")
_ABBREVIATION = re.compile(r"[A-Z][a-z]{0,3}\.|(\w{1,2}\.){2,}|vs?\.")
_CLAUSE_MARKS = (";；:：", ",，、")


def token_texts(doc: Doc) -> list[str]:
    """Several times faster than making each Token."""
    return list(map(doc.vocab.strings.__getitem__, doc.to_array("ORTH").tolist()))


class Words:
    """A Doc's tokens that are not whitespace, with their accents composed (NFC)."""

    _kept: ClassVar[WeakKeyDictionary[Doc, Any]] = WeakKeyDictionary()

    def __init__(self, doc: Doc):
        self._tokens: Any = doc.to_array([ORTH, SPACY])
        strings: Any = doc.vocab.strings
        self.texts: list[str] = list(map(strings.__getitem__, self._tokens[:, 0].tolist()))
        self.indices = numpy.arange(len(self.texts))  # among the Doc's tokens
        # Whether whitespace of any kind follows each word.
        self.spaces = self._tokens[:, 1] > 0
        if any(map(str.isspace, self.texts)):
            is_word = [not text.isspace() for text in self.texts]
            self.texts = list(compress(self.texts, is_word))
            self.indices = self.indices[numpy.array(is_word)]
            self.spaces = self.spaces[self.indices] | (numpy.diff(self.indices, append=0) > 1)
        self.were_composed = is_normalized("NFC", " ".join(self.texts))
        if not self.were_composed:
            self.texts = list(map(compose, self.texts))
        # Whatever has been computed from these words, such as their wordpieces.
        self.cache: dict[Hashable, Any] = {}

    @classmethod
    def of_example(cls, example: Example) -> Self:
        """Cached across epochs, for as long as the tokens of `example.predicted` are unchanged."""
        # Keyed by the reference Doc, since `nlp.update` copies the predicted Doc.
        doc, words = example.predicted, cls._kept.get(example.reference)
        if words is None or words._tokens.tobytes() != doc.to_array([ORTH, SPACY]).tobytes():
            words = cls._kept[example.reference] = cls(doc)
        return words

    def __len__(self) -> int:
        return len(self.texts)

    def windows(self, max_words: int = MAX_WINDOW_WORDS) -> list[range]:
        if (key := ("windows", max_words)) not in self.cache:
            self.cache[key] = cut_windows(self.texts, max_words)
        return self.cache[key]


def join_words(texts: Sequence[str], spaces: Iterable[bool]) -> str:
    separators = map(("", " ").__getitem__, spaces)
    return "".join(chain.from_iterable(zip(texts, separators, strict=True)))


def visible_offsets(texts: Iterable[str]) -> list[int]:
    """Where each text starts, and the last ends, counting no whitespace.

    Two tokenizations of a text agree on these, and whitespace at a span's edge does not move them.
    """
    return list(accumulate((len("".join(text.split())) for text in texts), initial=0))


def cut_windows(
    words: Sequence[str], max_words: int = MAX_WINDOW_WORDS, min_words: int = _MIN_WINDOW_WORDS
) -> list[range]:
    """Cut at likely sentence ends, and inside any sentence longer than `max_words`."""
    marked = [end for end, word in enumerate(words[:-1], 1) if word[-1] in _LAST_CHARACTERS]
    sentence_ends = [end for end in marked if _ends_sentence(words[end - 1], words[end])]
    windows = []
    start = 0
    while start < len(words):
        end = _window_end(words, sentence_ends, start, min_words, max_words)
        windows.append(range(start, end))
        start = end
    return windows


def cut_sentences(words: Sequence[str], known_starts: Iterable[int], max_words: int) -> list[range]:
    """Windows that never join two sentences, however short. Some starts may be known already."""
    return [
        range(start + cut.start, start + cut.stop)
        for start, stop in pairwise(sorted({0, *known_starts, len(words)}))
        for cut in cut_windows(words[start:stop], max_words, min_words=1)
    ]


def join_windows(windows: Iterable[range], max_words: int) -> list[range]:
    """Join consecutive windows into pieces of up to `max_words`. A window is never split."""
    pieces: list[range] = []
    for window in windows:
        if pieces and window.stop - pieces[-1].start <= max_words:
            pieces[-1] = range(pieces[-1].start, window.stop)
        else:
            pieces.append(window)
    return pieces


def group_by_length(lengths: Sequence[int], budget: int, on_cpu: bool = True) -> list[list[int]]:
    """Group indices, longest first, so that a group padded to its longest fits in `budget`.

    On a CPU, a group also ends once its padding would cost more than starting another, which we put
    at a sixteenth of the budget. An item over the budget gets a group to itself.
    """
    groups: list[list[int]] = []
    longest = padding = 0
    most_padding = budget // 16 if on_cpu else budget
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        padding += longest - lengths[index]
        if groups and longest * (len(groups[-1]) + 1) <= budget and padding <= most_padding:
            groups[-1].append(index)
        else:
            groups.append([index])
            longest, padding = lengths[index], 0
    return groups


def group_in_order(items: Iterable[Item], budget: int) -> Iterator[list[Item]]:
    """Group consecutive items up to a total length of `budget`. A longer item is its own group."""
    group: list[Item] = []
    size = 0
    for item in items:
        if group and size + len(item) > budget:
            yield group
            group, size = [], 0
        group.append(item)
        size += len(item)
    if group:
        yield group


def _window_end(
    words: Sequence[str], sentence_ends: Sequence[int], start: int, min_words: int, max_words: int
) -> int:
    limit = min(start + max_words, len(words))
    nearest = bisect_left(sentence_ends, start + min_words)
    if nearest < len(sentence_ends) and (end := sentence_ends[nearest]) <= limit:
        while end < limit and not words[end].strip(_CLOSERS):
            end += 1
        return end
    if limit == len(words):
        return limit
    for marks in _CLAUSE_MARKS:
        for end in range(limit, start + max_words // 2, -1):
            if words[end - 1][-1] in marks:
                return end
    return limit


def _ends_sentence(word: str, next_word: str) -> bool:
    if not _ENDS_IN_STOP.search(word[-8:]):
        return False
    if not any(map(str.isalnum, word)):
        return True
    # Some tokenizers leave the full stop attached to the word.
    return next_word[0].isupper() and not _ABBREVIATION.fullmatch(word)
