"""Folding: normalising a name, so that all its spellings and inflections share one key."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import regex
import Stemmer

from ..data.tokenizer import compose

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_LETTERS = rf"[\w--{_UNSPACED}]+"
_HYPHENS = "-\u2010\u2011\u2012\u2013\u2212"
_QUOTES = "'\"`\u00b4\u2018\u2019\u201a\u201c\u201d\u201e\u2032"
_PLAIN = str.maketrans(dict.fromkeys(_HYPHENS, "-") | dict.fromkeys(_QUOTES, "'"))
# Tokenization depends on context, so names are matched on atoms: runs of letters, or single marks.
_ATOM = regex.compile(rf"(?V1){_LETTERS}|\S")
# A hyphen between words counts as a space. The one in "CD4- cells" is kept.
_ATOM_BUT_JOINS = regex.compile(
    rf"(?V1){_LETTERS}|(?!(?<=\w)[{_HYPHENS}]\w|(?<=\w )[{_HYPHENS}] \w)\S"
)
_ACCENT = regex.compile(r"\p{Mn}")
_LONGEST_ACRONYM, _LONGEST_ENDING = 4, 3
# Where the only regular inflection of a noun is its plural: the endings that are swapped.
_PLURALS = {
    "en": (("", "s"), ("", "es"), ("y", "ies"), ("a", "ae")),
    "fr": (("", "s"), ("", "x"), ("al", "aux")),
}
_STEMMERS = {"nb": "no", "nn": "no"}  # where Snowball's code is not spaCy's


class Atoms(NamedTuple):
    text: str
    ranges: list[tuple[int, int]]
    keys: list[str]


class Folding:
    """Normalises case, quotes, hyphens and inflection in `lang`. With no `lang`, only case."""

    def __init__(self, lang: str | None):
        self.lang = lang
        self._atom = _ATOM_BUT_JOINS if lang else _ATOM

    @property
    def version(self) -> str:
        """Keys that were saved under another version must be recomputed."""
        return f"3 {Stemmer.version()}"

    def spelling(self, text: str) -> str:
        """The normalised text, but with its case and inflection kept."""
        return " ".join(map(self._spell, self._atom.findall(text)))

    def lower(self, text: str) -> str:
        """Python's `lower` gives İ a second dot, and does not know that Turkish I is dotless."""
        text = text.replace("I", "\u0131") if self.lang in ("tr", "az") else text
        return (text.replace("İ", "i") if self.lang else text).lower()

    def key(self, text: str) -> str:
        return " ".join(self._fold(self._atom.findall(text)))

    def is_inflection(self, found: str, listed: str) -> bool:
        """Whether they differ only by inflection. A shared stem is not enough: toxic, toxicity."""
        pairs = zip(found.split(), listed.split(), strict=False)
        return all(self.lower(a) == self.lower(b) or self._inflects(a, b) for a, b in pairs)

    def _inflects(self, found: str, listed: str) -> bool:
        if found.isupper() and len(found) <= _LONGEST_ACRONYM:  # "AIDS" must not match "aid"
            return _is_plural_acronym(listed)
        short, long = sorted(map(self.lower, (found, listed)), key=len)
        if plurals := _PLURALS.get(self.lang or ""):
            return any(long == short.removesuffix(one) + many for one, many in plurals)
        bare = [_ACCENT.sub("", unicodedata.normalize("NFD", word)) for word in (short, long)]
        # A short word is another word if it differs by an accent alone, or lacks a whole ending.
        if (bare[0] == bare[1] and len(found) <= 4) or (len(found) <= 3 and listed[4:]):
            return False
        return bare[0].startswith(bare[1][:-_LONGEST_ENDING])

    def cut(self, text: str) -> Atoms:
        atoms = list(self._atom.finditer(text))
        return Atoms(text, [atom.span() for atom in atoms], self._fold(atom[0] for atom in atoms))

    def _spell(self, atom: str) -> str:
        if atom.isascii() and atom.isalnum():
            return atom
        return compose(atom).translate(_PLAIN) if self.lang else compose(atom)

    def _fold(self, atoms: Iterable[str]) -> list[str]:
        words = [self._spell(atom) for atom in atoms]
        if self.lang:
            # A stemmer does not recognise "CTs" as a plural.
            words = [word[:-1] if _is_plural_acronym(word) else word for word in words]
        words = list(map(self.lower, words))
        if self.lang == "en":
            # Snowball stems "lens" and "lenses" differently. "Dose" must then follow "doses".
            words = [w[: w.rindex("e")] if w.endswith(("se", "ses")) else w for w in words]
        try:
            # A new stemmer with no cache, so that threads share nothing.
            stemmer = Stemmer.Stemmer(_STEMMERS.get(self.lang or "", self.lang or ""), 0)
        except KeyError:
            return words
        return stemmer.stemWords(words)


def _is_plural_acronym(word: str) -> bool:
    return word[-1] == "s" and len(word) > 2 and word[-3:-1].isupper() and word[-2].isalpha()
