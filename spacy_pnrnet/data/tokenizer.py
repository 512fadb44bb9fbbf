"""spaCy's tokenizer as our pipelines use it: in linear time, and with fine cuts if asked."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_suffix_regex

from ..errors import InputError

# "hepatitis B.", which spaCy takes for an initial. "U.S." stays whole.
_STOP_AFTER_CAPITAL = r"(?<=[A-Z])(?<!\.[A-Z])\."
# "factor(s)" and "(IL-2)-dependent".
_INNER_BRACKET = r"[()\[\]]|(?<=[)\]])[-/]"
# spaCy's exceptions for list markers and for June would rejoin "subunit c." and the gene "c-Jun."
_MISLEADING_EXCEPTION = re.compile(r"\w\.|Jun\.")
# The fine rules cut only a token that has one of these.
FINE_MARKS = frozenset(".()[]")

_LONG_CHUNK = re.compile(r"(?<!\S)\S{200,}")
_LONG_RUN = re.compile(r"(?<![^\w\s])(?:[^\w\s]|_){1000,}")
_RUN_PART = 1000
_COLON = re.compile(":")
_MOST_COLONS = 256
# spaCy is left to take this many affixes off an end of a long chunk.
_MOST_AFFIXES = 16
_LONGEST_AFFIX = 32
_MOST_CACHED_CHUNKS = 100_000


class LinearTokenizer(Tokenizer):
    """spaCy's tokenizer, with the same rules and saved form, but for two kinds of text.

    spaCy reads all that is left of a chunk for each affix that it takes off, so we take off long
    runs of them first. And its rules take a combining accent for no letter, so they are given
    composed text.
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
        """spaCy caches no chunk that follows a special case, such as a line break, in its text."""
        if len(self._cached) < _MOST_CACHED_CHUNKS and not self.vocab.in_memory_zone:
            new = set(text.split()) - self._cached
            self._cached |= new
            for chunk in new:
                super().__call__(chunk)

    def _cut_runs(self, chunk: re.Match[str]) -> list[int]:
        """The places inside a chunk, in order, at which spaCy is to see a space."""
        text, (start, end) = chunk.string, chunk.span()
        # Even inside a word, spaCy's patterns backtrack over a run of stops or colons.
        runs = _LONG_RUN.finditer(text, start, end)
        edges = {start, end, *(i for run in runs for i in range(*run.span(), _RUN_PART))}
        # Its pattern for URLs reads to the end of the chunk from every colon.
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
    """A Doc of `text`, with the tokens of `cut`: its composed form, with spaces added."""
    # The two forms agree on offsets that count decomposed characters.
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
    """Put `LinearTokenizer` in the place of spaCy's own. Any other tokenizer stays."""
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
    """A pipeline with no components, which cuts text as a trained one does."""
    try:
        nlp = make_linear(spacy.blank(lang))
    except ImportError as error:
        raise InputError(f"Cannot tokenize the language {lang!r}. {error}") from None
    return refine_tokenizer(nlp) if fine else nlp


def is_fine(nlp: Language) -> bool:
    return has_fine_rules(nlp.tokenizer)


def has_fine_rules(tokenizer: Any) -> bool:
    return isinstance(tokenizer, Tokenizer) and _INNER_BRACKET in _pattern(tokenizer.infix_finditer)


def refine_tokenizer(nlp: Language) -> Language:
    """Add cuts where technical terms begin and end. The rules are saved with the pipeline."""
    if not isinstance(nlp.tokenizer, Tokenizer):
        raise InputError(
            f"The fine tokenizer adds to spaCy's rules, but the language {nlp.lang!r} is cut by "
            f"{type(nlp.tokenizer).__name__}, which has none. Use the standard tokenizer."
        )
    if is_fine(nlp):
        return nlp
    tokenizer: Any = nlp.tokenizer
    rules = tokenizer.rules
    # spaCy reads all its exceptions again at each change.
    tokenizer.rules = {}
    suffixes = [_pattern(tokenizer.suffix_search).removesuffix("$"), _STOP_AFTER_CAPITAL]
    infixes = [_pattern(tokenizer.infix_finditer), _INNER_BRACKET]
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
    """Its text as `nlp` is given it: a Doc that was made from words keeps them, as in spaCy."""
    if not doc.has_unknown_spaces:
        return nlp.make_doc(doc.text)
    return Doc(nlp.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])
