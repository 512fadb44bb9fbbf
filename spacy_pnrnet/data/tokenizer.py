"""spaCy's tokenizer made to run in linear time, and the extra rules of the "fine" tokenizer."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_suffix_regex, get_lang_class

from ..errors import InputError

# "hepatitis B.", which spaCy takes for an initial. "U.S." stays whole.
_STOP_AFTER_CAPITAL = r"(?<=[A-Z])(?<!\.[A-Z])\."
# "factor(s)" and "(IL-2)-dependent".
_INNER_BRACKET = r"[()\[\]]|(?<=[)\]])[-/]"
# "n=47", the list "4471/06,5512/07", and the amount in "EUR5,000". "BRCA1" and "1,200" stay whole.
_AROUND_NUMBER = (
    r"(?<=\w)[=<>≤≥±](?=\.?\d)|(?<=\d),(?=\d{4}|\d+/)|(?<=\b[A-Z]{3})(?=\d{1,3}(?:,\d{3}|\.\d\d)\b)"
)
# spaCy's special cases for list markers and June would keep the "." in "subunit c." and "c-Jun."
_MISLEADING_EXCEPTION = re.compile(r"\w\.|Jun\.")
# The fine rules only split tokens that contain one of these characters.
FINE_MARKS = frozenset(".()[],=<>≤≥±")

_LONG_CHUNK = re.compile(r"(?<!\S)\S{200,}")
_LONG_RUN = re.compile(r"(?<![^\w\s])(?:[^\w\s]|_){1000,}")
_RUN_PART = 1000
_COLON = re.compile(":")
_MOST_COLONS = 256
# Up to this many prefixes or suffixes on a long chunk are left for spaCy to split off.
_MOST_AFFIXES = 16
_LONGEST_AFFIX = 32
_MOST_CACHED_CHUNKS = 100_000


class LinearTokenizer(Tokenizer):
    """spaCy's tokenizer, with the same rules and serialization, and two fixes.

    spaCy rescans a chunk (text between spaces) for each affix that it removes, which is quadratic,
    so we split off long runs of affixes first. And its rules do not treat combining accents as
    letters, so they run on NFC-normalized text.
    """

    def __init__(self, *arguments: Any, **keywords: Any):
        super().__init__(*arguments, **keywords)
        self.max_cache_size = _MOST_CACHED_CHUNKS
        self._cached: set[str] = set()

    def __call__(self, text: str) -> Doc:
        composed = compose(text)
        cuts = [cut for chunk in _LONG_CHUNK.finditer(composed) for cut in self._cut_runs(chunk)]
        if not cuts and composed == text:
            self._fill_cache(text)
            return super().__call__(text)
        parts = (composed[start:end] for start, end in pairwise([0, *cuts, len(composed)]))
        return _with_text(super().__call__(" ".join(parts)), composed, text)

    def _fill_cache(self, text: str) -> None:
        """Cache chunks one by one: spaCy stops caching after a special case, such as a newline."""
        if len(self._cached) < _MOST_CACHED_CHUNKS and not self.vocab.in_memory_zone:
            new = set(text.split()) - self._cached
            self._cached |= new
            for chunk in new:
                super().__call__(chunk)

    def _cut_runs(self, chunk: re.Match[str]) -> list[int]:
        """The sorted offsets in a long chunk at which to insert a space before spaCy sees it."""
        text, (start, end) = chunk.string, chunk.span()
        # Even inside a word, spaCy's patterns backtrack over a run of periods or colons.
        runs = _LONG_RUN.finditer(text, start, end)
        edges = {start, end, *(i for run in runs for i in range(*run.span(), _RUN_PART))}
        # spaCy's URL pattern scans from every colon to the end of the chunk.
        colons = [colon.start() for colon in _COLON.finditer(text, start, end)]
        edges.update(colons[_MOST_COLONS::_MOST_COLONS])
        cuts = {cut for part in pairwise(sorted(edges)) for cut in self._cut_affixes(text, *part)}
        return sorted((cuts | edges) - {start, end})

    def _cut_affixes(self, text: str, start: int, end: int) -> Iterator[int]:
        prefixes, suffixes = [], []
        while size := self.find_prefix(text[start : min(end, start + _LONGEST_AFFIX)]):
            prefixes.append(start := start + size)
        while size := self.find_suffix(text[max(start, end - _LONGEST_AFFIX) : end]):
            suffixes.append(end := end - size)
        for cuts in (prefixes, suffixes):
            if len(cuts) > _MOST_AFFIXES:
                yield from cuts


def compose(text: str) -> str:
    """With each accent joined to its letter, where Unicode has one character for both."""
    return unicodedata.normalize("NFC", text)


def _with_text(cut: Doc, composed: str, text: str) -> Doc:
    """Map the tokens of `cut`, a Doc of `composed` with spaces added, back onto `text`."""
    # Align the two strings by their offsets in NFD, where they are the same.
    places = {offset: place for place, offset in enumerate(_decomposed_offsets(text))}
    offsets = _decomposed_offsets(composed)
    words, spaces, norms = [], [], []
    start = position = 0
    for token in cut:
        position += len(token)
        if (end := places.get(offsets[position])) is None:
            continue
        space = bool(token.whitespace_) and text.startswith(" ", end)
        words.append(text[start:end])
        spaces.append(space)
        norms.append(token.norm_)
        start, position = end + space, position + space
    doc = Doc(cut.vocab, words=words, spaces=spaces)
    for token, norm in zip(doc, norms, strict=True):
        token.norm_ = norm
    return doc


def _decomposed_offsets(text: str) -> list[int]:
    return list(accumulate((len(unicodedata.normalize("NFD", c)) for c in text), initial=0))


def make_linear(nlp: Language) -> Language:
    """Replace spaCy's default tokenizer with `LinearTokenizer`. Leave any other as it is."""
    old: Any = nlp.tokenizer
    if type(old) is Tokenizer:
        nlp.tokenizer = LinearTokenizer(
            old.vocab,
            old.rules,
            old.prefix_search,
            old.suffix_search,
            old.infix_finditer,
            old.token_match,
            old.url_match,
            old.faster_heuristics,
        )
    return nlp


def blank(lang: str, fine: bool = False) -> Language:
    """A pipeline with no components that tokenizes as our trained pipelines do."""
    try:
        nlp = make_linear(spacy.blank(lang))
    except ImportError as error:
        refusal = InputError(f"Cannot tokenize the language {lang!r}. {error}")

        def refuse(text: str) -> Doc:
            raise refusal

        # Gold that has its own tokens needs only the language, not its tokenizer's library.
        try:
            return get_lang_class(lang)(create_tokenizer=lambda _: refuse)
        except ImportError:
            raise refusal from None
    return refine_tokenizer(nlp) if fine else nlp


def is_fine(nlp: Language) -> bool:
    return has_fine_rules(nlp.tokenizer)


def has_fine_rules(tokenizer: Any) -> bool:
    return isinstance(tokenizer, Tokenizer) and _INNER_BRACKET in _pattern(tokenizer.infix_finditer)


def refine_tokenizer(nlp: Language) -> Language:
    """Add the fine rules, which split at the edges of technical terms. Saved with `nlp`."""
    if not isinstance(nlp.tokenizer, Tokenizer):
        raise InputError(
            f"The fine tokenizer adds to spaCy's rules, but the language {nlp.lang!r} is cut by "
            f"{type(nlp.tokenizer).__name__}, which has none. Use the standard tokenizer."
        )
    if is_fine(nlp):
        return nlp
    tokenizer: Any = nlp.tokenizer
    rules = tokenizer.rules
    # Clear the special cases for now, because spaCy reloads them all at each change below.
    tokenizer.rules = {}
    suffixes = [_pattern(tokenizer.suffix_search).removesuffix("$"), _STOP_AFTER_CAPITAL]
    infixes = [_pattern(tokenizer.infix_finditer), _INNER_BRACKET, _AROUND_NUMBER]
    tokenizer.suffix_search = compile_suffix_regex(suffixes).search
    tokenizer.infix_finditer = compile_infix_regex(infixes).finditer
    tokenizer.rules = {
        text: tokens for text, tokens in rules.items() if not _MISLEADING_EXCEPTION.fullmatch(text)
    }
    return nlp


def _pattern(method: Any) -> str:
    """spaCy keeps each kind of rule as a bound method of one compiled pattern, or None."""
    return getattr(getattr(method, "__self__", None), "pattern", "")


def untagged_copy(nlp: Language, doc: Doc) -> Doc:
    """An unannotated copy to tag. As in spaCy, a Doc built from words keeps its tokens."""
    if not doc.has_unknown_spaces:
        return nlp.make_doc(doc.text)
    return Doc(nlp.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])
