"""A lower confidence bound on the share of gold words that is hidden, with documents as the unit.

It is Korn and Graubard's (1998) bound for clustered samples: Clopper-Pearson's, on an effective
sample size that shrinks when the misses bunch in a few documents.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit
from spacy.tokens import Doc

from ..data.annotations.mentions import Mention


def find_words(doc: Doc, found: Iterable[Mention], *, whole: bool = False) -> list[list[int]]:
    """For each mention, the tokens that it touches, or covers `whole`, apart from whitespace."""
    starts, lengths, is_space = doc.to_array(["IDX", "LENGTH", "IS_SPACE"]).astype(int).T
    words = numpy.flatnonzero(is_space == 0)
    starts, ends = starts[words], (starts + lengths)[words]

    def under(start: int, end: int) -> list[int]:
        if whole:
            return words[starts.searchsorted(start) : ends.searchsorted(end, "right")].tolist()
        return words[ends.searchsorted(start, "right") : starts.searchsorted(end)].tolist()

    return [[word for part in mention.fragments for word in under(*part)] for mention in found]


class GoldWords:
    """The words of some documents that have to be hidden."""

    def __init__(self, docs: Sequence[Doc], golds: Sequence[Sequence[Mention]]):
        self.mentions = sum(map(len, golds))
        self.tokens: list[list[int]] = []
        weights: list[int] = []
        for doc, gold in zip(docs, golds, strict=True):
            outer_last = sorted(find_words(doc, gold), key=len)
            strings = (tuple(doc[word].orth for word in words) for words in outer_last)
            pairs = zip(outer_last, strings, strict=True)
            string_of = {word: string for words, string in pairs for word in words}
            self.tokens.append(list(string_of))
            weights += Counter(string_of.values()).values()
        self._totals = numpy.array(list(map(len, self.tokens)))
        self.documents = sum(map(bool, self.tokens))
        # A string's words and its repeats tend to be missed together. This is Kish's sample size.
        self._size = sum(weights) ** 2 / max(1, sum(weight**2 for weight in weights))

    def lower_bound(self, missed: NDArray, confidence: float) -> float:
        """missed: [documents], how many of each one's gold words are left in the text."""
        if self.documents < 2:
            return 0.0
        rate, size = missed.sum() / self._totals.sum(), self._size
        spread = ((missed - rate * self._totals) ** 2).sum() / self._totals.sum() ** 2
        if variance := spread * self.documents / (self.documents - 1):
            size = min(size, rate * (1 - rate) / variance)
        return _bound(rate, size, self.documents, confidence)

    def documents_needed(self, min_recall: float, confidence: float) -> int:
        """The fewest documents like these that could certify the recall, if nothing is missed."""

        def is_enough(documents: int) -> bool:
            size = documents * (self._size / self.documents if self.documents else 1)
            return _bound(0, size, documents, confidence) >= min_recall

        return bisect_left(range(10**12), True, lo=2, key=is_enough)


def _bound(miss_rate: float, size: float, documents: int, confidence: float) -> float:
    size *= (ndtri(confidence) / stdtrit(documents - 1, confidence)) ** 2
    hits = size * (1 - miss_rate)
    return float(betaincinv(hits, size - hits + 1, 1 - confidence)) if hits else 0.0
