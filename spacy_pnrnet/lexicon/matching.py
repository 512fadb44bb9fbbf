"""Finding a list's terms in a Doc."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import srsly
from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..data.annotations.mentions import Key, Mention, reading_order
from ..errors import InputError
from .abbreviations import follow_definitions
from .folding import Atoms, Folding
from .phrases import Hit, PhraseIndex

Found = TypeVar("Found", Hit, Mention)


class Term(NamedTuple):
    label: str
    pattern: str | list[dict[str, Any]]  # a phrase, or a pattern for spaCy's Matcher
    kb_id: str | None = None
    name: str | None = None  # the preferred name of `kb_id`
    alt_ids: Sequence[str] = ()  # other ids that mean `kb_id`, such as OBO's alt_id
    is_acronym: bool = False  # a long word that matches only in capitals, as short ones all do


def term_key(text: str) -> str:
    """A key that ignores case and spacing. `TermMatcher.key` also ignores inflection."""
    return Folding(None).key(text)


class TermMatcher:
    """Finds terms in Docs. With `lang=None`, inflection, quotes and hyphens must match exactly."""

    def __init__(self, terms: Iterable[Term], lang: str | None = "en"):
        self.terms: list[Term] = []
        self.labels: frozenset[str] = frozenset()
        # (label, key) pairs. A `key` excludes all of a term's inflections, a `term_key` only one.
        self.excluded: set[tuple[str, str]] = set()
        self.nested_labels: Collection[str] = frozenset()  # may nest inside the same label
        self.nests = True
        self.folding = Folding(lang)
        self._phrases = PhraseIndex(self.folding)
        self.add(terms)

    def add(self, terms: Iterable[Term]) -> None:
        terms = list(terms)
        self._set_terms([*self.terms, *terms])
        self._phrases.add(_phrases_of(terms))

    def _set_terms(self, terms: list[Term]) -> None:
        # A separate Vocab, since strings added to a Doc's vocab are freed with its memory zone.
        tokens: Any = Matcher(Vocab())
        for number, term in enumerate(terms):
            if not isinstance(term.pattern, str):
                tokens.add(str(number), [term.pattern])
        self.terms, self._tokens = terms, tokens
        self.labels = frozenset(term.label for term in terms)

    def key(self, text: str) -> str:
        """A key shared by all the spellings and inflections that match a term."""
        return self.folding.key(text)

    def __call__(self, doc: Doc) -> list[Mention]:
        """Matches on whole tokens. A span with several labels splits a score of 1 between them."""
        atoms = self.folding.cut(doc.text)
        found = self.candidates(doc, atoms)
        kept = self._untangle(self._on_tokens(doc, follow_definitions(atoms.text, found)))
        labels = Counter(mention.fragments for mention in kept)
        return [replace(mention, score=1 / labels[mention.fragments]) for mention in kept]

    def _on_tokens(self, doc: Doc, found: Iterable[Found]) -> list[Found]:
        return on_tokens(doc, found, before_stop=self.folding.lang is not None)

    def _untangle(self, found: Iterable[Mention]) -> list[Mention]:
        return keep_longest(found, self.nested_labels, self.nests)

    def candidates(self, doc: Doc, atoms: Atoms) -> list[Mention]:
        """A mention for each span and label that is not excluded, with its closest term's id."""
        best: dict[Key, Mention] = {}
        for hit in sorted(self.hits(doc, atoms), key=self._distance):
            term = self.terms[hit.number]
            mention = Mention.at(
                hit.start, hit.end, term.label, kb_id=term.kb_id, kb_name=term.name
            )
            best.setdefault(mention.key, mention)
        found = sorted(best.values(), key=reading_order)
        return [m for m in found if not self._is_excluded(m.label, m.text_in(atoms.text))]

    def _is_excluded(self, label: str, text: str) -> bool:
        keys = (self.key(text), term_key(text)) if self.excluded else ()
        return any((label, key) in self.excluded for key in keys)

    def _distance(self, hit: Hit) -> tuple[bool, bool, int]:
        """Sort key: exact forms before inflected ones, then preferred names before synonyms."""
        term = self.terms[hit.number]
        return hit.is_inflected, term.pattern != term.name, hit.number

    def hits(self, doc: Doc, atoms: Atoms) -> Iterator[Hit]:
        """Every match on whole tokens, with its term's index in `terms`."""
        for hit in self._on_tokens(doc, self._phrases.find(atoms)):
            text = atoms.text[hit.start : hit.end]
            if not self.terms[hit.number].is_acronym or text.removesuffix("s").isupper():
                yield hit
        try:
            matches = self._tokens(doc) if len(self._tokens) else ()
        except ValueError as error:
            raise InputError(
                f"A term's pattern may use only what the tokenizer gives, such as LOWER. {error}"
            ) from None
        for key, first, stop in matches:
            span = doc[first:stop]
            yield Hit(span.start_char, span.end_char, int(self._tokens.vocab.strings[key]))

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(
            {
                "lang": self.folding.lang,
                "terms": [[term[i] for term in self.terms] for i in range(len(Term._fields))],
                "keys": self._phrases.save(),
                "excluded": sorted(self.excluded),
                "nested_labels": sorted(self.nested_labels),
                "nests": self.nests,
            }
        )

    def from_bytes(self, data: bytes) -> Self:
        saved = srsly.msgpack_loads(data)
        self.folding = Folding(saved["lang"])
        self._set_terms(list(map(Term, *saved["terms"])))
        self._phrases = PhraseIndex(self.folding)
        self._phrases.load(_phrases_of(self.terms), saved["keys"])
        self.excluded = set(map(tuple, saved["excluded"]))
        self.nested_labels, self.nests = frozenset(saved["nested_labels"]), saved["nests"]
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ([],), self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)


def _phrases_of(terms: Sequence[Term]) -> list[str]:
    """A token pattern becomes an empty phrase, which matches nothing but keeps indices aligned."""
    return [term.pattern if isinstance(term.pattern, str) else "" for term in terms]


def on_tokens(doc: Doc, found: Iterable[Found], *, before_stop: bool = False) -> list[Found]:
    """With `before_stop`, also those that lack only the stop of a token such as "B."."""
    return [
        each
        for each in found
        if doc.char_span(each.start, each.end) is not None
        or (before_stop and lacks_stop(doc, each.start, each.end))
    ]


def lacks_stop(doc: Doc, start: int, end: int) -> bool:
    """A letter alone before a stop is an initial, as in "E. coli"."""
    span = doc.char_span(start, end + 1)
    return span is not None and end - start > 1 and len(span[-1]) > 1 and span.text[-1] == "."


def keep_longest(
    found: Iterable[Mention], nested_labels: Collection[str] = (), nests: bool = True
) -> list[Mention]:
    """If two matches cross, or nest with the same label, keep the longer, or else the first."""
    kept: list[Mention] = []
    over: defaultdict[int, list[Mention]] = defaultdict(list)  # kept matches, by character
    for mention in sorted(found, key=lambda m: (m.start - m.end, reading_order(m))):
        start, end = mention.start, mention.end
        longer = [m for m in (*over[start], *over[end - 1]) if (m.start, m.end) != (start, end)]
        may_repeat = mention.label in nested_labels
        if all(
            nests and m.start <= start and end <= m.end and (may_repeat or m.label != mention.label)
            for m in longer
        ):
            kept.append(mention)
            for place in range(start, end):
                over[place].append(mention)
    return sorted(kept, key=reading_order)
