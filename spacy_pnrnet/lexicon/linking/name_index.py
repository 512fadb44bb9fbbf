"""The names nearest to a string, by the TF-IDF cosine of their character trigrams."""

import unicodedata
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy
import regex

# A sign can be the only difference between two names, as in "CD4+" and "CD4-".
_MINUS = r"(?<=\d|\b\p{L}{2})-(?![\w(\[])|(?<=\p{L})-(?=/|$)"
_WORD = regex.compile(rf"\p{{L}}[\p{{L}}\p{{M}}]*|\p{{N}}+|[+#]|{_MINUS}")
_GREEK_LETTER = regex.compile(r"(?<!\p{Greek})[α-ω](?!\p{Greek})")
GREEK = frozenset(("alpha", "beta", "gamma", "delta", "epsilon", "kappa", "lambda", "omega"))
# Not "v" or "x", which are more often letters: chromosome X is not chromosome 10.
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8", "ix": "9"}
# Accents, a possessive, and the extra letter of British spellings such as oedema and tumour.
_IGNORED = regex.compile(r"[\u0300-\u036f]|['’]s\b|[ao](?=e\w{3})|u(?=rs?\b)(?<=\w{3}ou)")
_PLURAL = regex.compile(r"(?<=\w\w)ies$|(?<=\w\w[^su])s$")


def split_words(text: str) -> list[str]:
    """Without case, accents or punctuation, and with Greek letters and numerals written one way."""
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    if not text.isascii():
        text = _GREEK_LETTER.sub(_spell_greek, text).replace("\u2212", "-")
    return [_ROMAN.get(word, word) for word in _WORD.findall(text)]


def _spell_greek(letter: regex.Match) -> str:
    return f" {unicodedata.name(letter[0]).split()[-1].lower().replace('lamda', 'lambda')} "


def name_key(text: str) -> str:
    """The same for "Failures, Renal" and "renal failure"."""
    words = (_PLURAL.sub(_singular, w) if w[-1] == "s" else w for w in split_words(text))
    return " ".join(sorted(words))


def _singular(ending: regex.Match) -> str:
    return "y" if ending[0] == "ies" else ""


def trigrams(key: str) -> set[str]:
    # A word's start says more than its end, which inflection changes.
    padded = (f"  {word} " for word in key.split())
    return {word[i : i + 3] for word in padded for i in range(len(word) - 2)}


class NameIndex:
    def __init__(self, keys: Sequence[str], like: "NameIndex | None" = None):
        """If `like` is given, the trigrams' IDF weights come from that index."""
        from scipy.sparse import csr_array

        self.keys = keys
        self._rows: dict[str, int] = {}
        found, ends = array("i"), array("i", [0])
        for key in keys:
            found.extend(self._rows.setdefault(t, len(self._rows)) for t in sorted(trigrams(key)))
            ends.append(len(found))
        self._counts = numpy.bincount(found, minlength=len(self._rows))
        self._like = like or self
        weights = self._like._weigh(list(self._rows))[found]
        matrix = csr_array((weights, found, ends), shape=(len(keys), len(self._rows)))
        matrix.data /= numpy.repeat(numpy.sqrt(matrix.power(2).sum(1)), numpy.diff(ends))
        self._matrix = matrix.T.tocsr()  # (trigrams, keys)

    def _weigh(self, grams: Sequence[str]) -> numpy.ndarray:
        counts = [self._counts[self._rows[gram]] if gram in self._rows else 0 for gram in grams]
        return 1 + numpy.log((1 + len(self.keys)) / (1 + numpy.array(counts, numpy.float32)))

    def nearest(self, key: str, limit: int) -> list[tuple[str, float]]:
        """Keys and their cosines, the nearest first."""
        grams = sorted(trigrams(key))
        known = [place for place, gram in enumerate(grams) if gram in self._rows]
        if not known:
            return []
        weights = self._like._weigh(grams)
        weights /= numpy.linalg.norm(weights)
        cosines = weights[known] @ self._matrix[[self._rows[grams[place]] for place in known]]
        near = numpy.flatnonzero(cosines >= cosines.max() / 2)
        near = near[numpy.argsort(-cosines[near], kind="stable")[:limit]]
        return [(self.keys[place], min(float(cosines[place]), 1.0)) for place in near.tolist()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "trigrams": list(self._rows),
            "weights": self._matrix.data.astype("<f4").tobytes(),
            "keys": self._matrix.indices.astype("<i4").tobytes(),
            "ends": self._matrix.indptr.astype("<i4").tobytes(),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any], keys: Sequence[str]) -> Self:
        from scipy.sparse import csr_array

        loaded = cls([])
        loaded.keys, loaded._rows = keys, {gram: i for i, gram in enumerate(saved["trigrams"])}
        kinds = {"weights": "<f4", "keys": "<i4", "ends": "<i4"}
        parts = tuple(numpy.frombuffer(saved[name], kind) for name, kind in kinds.items())
        loaded._matrix = csr_array(parts, shape=(len(loaded._rows), len(keys)))
        # A damaged file must not send SciPy outside its arrays.
        loaded._matrix.check_format(full_check=True)
        loaded._counts = numpy.diff(loaded._matrix.indptr)
        return loaded
