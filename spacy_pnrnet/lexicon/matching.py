"""Finding a list's terms in a Doc."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import regex
from spacy.attrs import LOWER  # type: ignore[import-not-found]
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..annotations.mentions import Mention, reading_order
from ..errors import InputError
from ..tokenizer import compose
from .abbreviations import follow_definitions

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
# A tokenizer cuts a term differently from place to place, and lists space their hyphens freely.
_ATOM = regex.compile(rf"(?V1)[\w--{_UNSPACED}]+|\S")
_BLANK_LINE = regex.compile(r"\n\s*\n")


class Term(NamedTuple):
    label: str
    pattern: str | list[dict[str, Any]]  # a phrase, or a pattern for spaCy's Matcher
    kb_id: str | None = None
    name: str | None = None  # the preferred one of `kb_id`


def term_key(text: str) -> str:
    """The same for every way of writing a term that matches it."""
    return " ".join(_ATOM.findall(compose(text))).lower()


def _needs_its_case(phrase: str) -> bool:
    """As for "NO", "AIDS" and "Ca", which in lower case are other words."""
    if not any(map(str.isupper, phrase)):
        return False
    return len(phrase) <= 3 or (len(phrase) <= 5 and not phrase.istitle())


class TermMatcher:
    def __init__(self, terms: Sequence[Term]):
        self.terms = terms
        self.labels = frozenset(term.label for term in terms)
        self.excluded: set[tuple[str, str]] = set()  # each a label and a term's key
        self.nests = True
        self._vocab = Vocab(lex_attr_getters={LOWER: str.lower})
        self._phrases = {
            exact: PhraseMatcher(self._vocab, "ORTH" if exact else "LOWER")
            for exact in (False, True)
        }
        for label, pattern, *_ in terms:
            if isinstance(pattern, str):
                atoms = Doc(self._vocab, words=_ATOM.findall(compose(pattern)))
                self._phrases[_needs_its_case(pattern)].add(label, [atoms])
        self._token_patterns = [term for term in terms if not isinstance(term.pattern, str)]
        self._tokens: Any = None

    def __call__(self, doc: Doc) -> list[Mention]:
        """On whole tokens. A term with several labels shares a score of 1 between them."""
        text = doc.text
        found = {*self._find_phrases(text), *self._find_token_patterns(doc)}
        allowed = [
            mention
            for mention in sorted(found, key=reading_order)
            if (mention.label, term_key(mention.text_in(text))) not in self.excluded
        ]
        spread = set(follow_definitions(text, _on_tokens(doc, allowed)))
        kept = list(_untangle(_on_tokens(doc, spread), self.nests))
        labels = Counter(mention.fragments for mention in kept)
        return [replace(mention, score=1 / labels[mention.fragments]) for mention in kept]

    def _find_phrases(self, text: str) -> Iterator[Mention]:
        atoms = list(_ATOM.finditer(text))
        doc = Doc(self._vocab, words=[compose(atom[0]) for atom in atoms])
        for matcher in filter(len, self._phrases.values()):
            for label, first, stop in matcher(doc):
                start, end = atoms[first].start(), atoms[stop - 1].end()
                if not _BLANK_LINE.search(text, start, end):
                    yield Mention.at(start, end, self._vocab.strings[label])

    def _find_token_patterns(self, doc: Doc) -> Iterator[Mention]:
        if not self._token_patterns:
            return
        if self._tokens is None or self._tokens.vocab is not doc.vocab:
            self._tokens = Matcher(doc.vocab)
            for label, pattern, *_ in self._token_patterns:
                self._tokens.add(label, [pattern])
        try:
            spans = self._tokens(doc, as_spans=True)
        except ValueError as error:
            raise InputError(
                f"A term's pattern may use only what the tokenizer gives, such as LOWER. {error}"
            ) from None
        yield from (Mention.at(span.start_char, span.end_char, span.label_) for span in spans)


def _on_tokens(doc: Doc, found: Iterable[Mention]) -> list[Mention]:
    return [mention for mention in found if doc.char_span(mention.start, mention.end) is not None]


def _untangle(found: Iterable[Mention], nests: bool) -> Iterator[Mention]:
    """Of two that cross, the first stays. Inside "lung cancer", "lung" does and "cancer" not."""
    around: defaultdict[int, set[str]] = defaultdict(set)  # the labels of those that end here
    for (start, end), group in groupby(sorted(found, key=reading_order), lambda m: m.fragments[0]):
        for edge in [edge for edge in around if edge <= start]:
            del around[edge]
        if any(edge < end or not nests for edge in around):
            continue
        if kept := [mention for mention in group if mention.label not in around.get(end, ())]:
            around[end].update(mention.label for mention in kept)
            yield from kept
