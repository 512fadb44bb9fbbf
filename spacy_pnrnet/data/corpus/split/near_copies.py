"""Texts that are nearly the same, such as a note that was copied forward and edited."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import numpy
import regex
from numpy.typing import NDArray

from ....util.digests import text_digest

# Two texts are near-copies if they share this much of all their runs of three words.
_SHARED_RUNS = 0.5
# In a shorter text, one other word makes another example. Only an exact copy counts.
_FEWEST_WORDS = 10
# A pair that shares just half agrees in some band 99.6% of the time.
_BANDS, _BAND_WIDTH = 42, 3
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def find_originals(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first that a chain of copies and near-copies leads to."""
    from scipy.cluster.hierarchy import DisjointSet

    firsts: dict[bytes, int] = {}
    exact = [firsts.setdefault(text_digest(text), index) for index, text in enumerate(texts)]
    # In the digests' order, so that the order of the texts does not decide what is found.
    runs = {i: _hash_runs(texts[i]) for _, i in sorted(firsts.items()) if is_long(texts[i])}
    families = DisjointSet(firsts.values())
    for one, other in _find_candidates(runs):
        if not families.connected(one, other):
            shared = len(numpy.intersect1d(runs[one], runs[other], assume_unique=True))
            if shared >= _SHARED_RUNS * (len(runs[one]) + len(runs[other]) - shared):
                families.merge(one, other)
    original = {
        i: first for family in families.subsets() for first in [min(family)] for i in family
    }
    return [original[index] for index in exact]


def is_long(text: str) -> bool:
    """Whether it is too long to be like another text by chance."""
    return any(count == _FEWEST_WORDS for count, _ in enumerate(_WORD.finditer(text), start=1))


def _hash_runs(text: str) -> NDArray[numpy.uint32]:
    words = _WORD.findall(text.casefold())
    runs = (" ".join(run).encode() for run in zip(words, words[1:], words[2:], strict=False))
    return numpy.unique(numpy.fromiter(map(crc32, runs), numpy.uint32))


def _find_candidates(runs: dict[int, NDArray[numpy.uint32]]) -> Iterator[tuple[int, int]]:
    """Each text with the first that shares a band of its MinHash.

    An index of every pair would take quadratic time on notes from one template.
    """
    if len(runs) < 2:
        return
    from datasketch import MinHash

    each = (hashes.tolist() for hashes in runs.values())
    sketches = MinHash.generator(each, num_perm=_BANDS * _BAND_WIDTH, hashfunc=int)
    signatures = numpy.array([sketch.hashvalues for sketch in sketches])
    indices = numpy.array(list(runs))
    partners = []
    for band in numpy.split(signatures, _BANDS, axis=1):
        _, first, bucket = numpy.unique(band, axis=0, return_index=True, return_inverse=True)
        partners.append(indices[first[bucket.ravel()]])
    for index, own in zip(runs, numpy.transpose(partners), strict=True):
        yield from ((index, other) for other in set(own.tolist()) - {index})
