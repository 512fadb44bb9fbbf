"""Finding near-copies of a text, such as a note that was edited or pasted into a longer one.

A fingerprint has a 24-bit hash of each four words in turn. The runs do not overlap, so the text
cannot be rebuilt from it one word at a time.
"""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy
import regex
from numpy.typing import NDArray
from spacy.tokens import Doc

from .digests import WHOLE_DIGEST, doc_digest

Hashes = NDArray[numpy.uint32]
_RUN_WORDS = 4
_WHOLE_FINGERPRINT: Any = ("pnrnet.fingerprint", "whole")
# In a shorter text, one changed word makes a different example, so only an exact copy counts.
_FEWEST_WORDS = 10
# These two keep the search linear where thousands of notes share a template.
_MOST_OWNERS, _MOST_CANDIDATES = 8, 8
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def hash_runs(text: str) -> Hashes:
    """A hash for the run of four words that starts at each word, or none for a short text."""
    words = _WORD.findall(text.casefold())
    starts = range(len(words) - _RUN_WORDS + 1 if len(words) >= _FEWEST_WORDS else 0)
    runs = (
        " ".join(words[start : start + _RUN_WORDS]).encode(errors="replace") for start in starts
    )
    return numpy.fromiter((crc32(run) >> 8 for run in runs), numpy.uint32)


def fingerprint(runs: Hashes) -> Hashes:
    return runs[::_RUN_WORDS]


def doc_fingerprint(doc: Doc) -> bytes:
    """For a piece of a Doc, that of the whole Doc."""
    if (whole := doc.user_data.get(_WHOLE_FINGERPRINT)) is not None:
        return whole
    return fingerprint(hash_runs(doc.text)).astype("<u4").tobytes()


def describe_whole(doc: Doc) -> dict[Any, bytes]:
    """The `user_data` by which a piece or variant of this Doc still counts as the Doc."""
    return {WHOLE_DIGEST: doc_digest(doc), _WHOLE_FINGERPRINT: doc_fingerprint(doc)}


class CopyIndex:
    """Two texts are near-copies if over half of the shorter one is found in the other."""

    def __init__(self, fingerprints: Sequence[Hashes]):
        self._fingerprints = fingerprints
        distinct = [numpy.unique(each) for each in fingerprints]
        self._sizes = numpy.array(list(map(len, distinct)), dtype=int)
        hashes = numpy.concatenate([numpy.zeros(0, numpy.uint32), *distinct])
        order = hashes.argsort(kind="stable")
        self._hashes = hashes[order]
        self._owners = numpy.arange(len(distinct)).repeat(self._sizes)[order]

    def find(self, runs: Hashes) -> list[int]:
        """The indices of some near-copies of the text with these runs, if it has any."""
        distinct = numpy.unique(runs)
        places = self._hashes.searchsorted(distinct)[:, None] + numpy.arange(_MOST_OWNERS)
        places = places[places < self._hashes.searchsorted(distinct, "right")[:, None]]
        owners, counts = numpy.unique(self._owners[places], return_counts=True)
        shorter = numpy.minimum(self._sizes[owners], (len(distinct) + _RUN_WORDS - 1) / _RUN_WORDS)
        best = numpy.argsort(-counts / shorter, kind="stable")[:_MOST_CANDIDATES]
        return [
            owner
            for owner, size in zip(owners[best].tolist(), shorter[best].tolist(), strict=True)
            if _count_shared(runs, self._fingerprints[owner]) > max(size / 2, 1)
        ]


def _count_shared(runs: Hashes, theirs: Hashes) -> int:
    """Shared runs count only if they lie together, since a long text has many by chance."""

    def most_within(is_shared: NDArray, width: int) -> int:
        places = numpy.flatnonzero(is_shared)
        return (places.searchsorted(places + width) - numpy.arange(len(places))).max(initial=0)

    return min(
        len(numpy.intersect1d(runs, theirs)),
        most_within(numpy.isin(runs, theirs), 2 * _RUN_WORDS * len(theirs)),
        most_within(numpy.isin(theirs, runs), 2 * len(runs) // _RUN_WORDS + 1),
    )
