"""A pipeline's gazetteer: the terms of a term list, and the strings of the gold mentions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import srsly
from spacy.tokens import Doc

from ..data.annotations.mentions import Mention, Range
from ..data.annotations.span_groups import gold_mentions
from ..util.digests import doc_digest
from .abbreviations import follow_definitions
from .folding import Atoms, Folding
from .matching import Term, TermMatcher, keep_longest, on_tokens
from .phrases import Hit, PhraseIndex


class Match(NamedTuple):
    start_char: int
    end_char: int
    label: str
    is_gold: bool  # matched a gold string, not a term. A string that is both gives two matches
    is_inner: bool  # whether a longer match, of any label, contains it


class GoldString(NamedTuple):
    text: str
    label: str
    kb_id: str | None
    counts: dict[bytes, int]  # by the digest of the document


class Lexicon:
    def __init__(self, matcher: TermMatcher | None = None, lang: str = "en"):
        self.matcher = matcher
        self.lang = lang
        self.gold: list[GoldString] = []
        # Labels whose matches inside a gold mention of the same label are usually gold too.
        self.nested_labels: frozenset[str] = frozenset()
        self._strings = PhraseIndex(Folding(lang))

    @property
    def labels(self) -> frozenset[str]:
        listed = self.matcher.labels if self.matcher else frozenset()
        return listed | {string.label for string in self.gold}

    @property
    def has_gold(self) -> bool:
        return bool(self.gold)

    def add_terms(self, terms: Iterable[Term]) -> None:
        self.matcher = self.matcher or TermMatcher([], self.lang)
        self.matcher.add(terms)

    def add_list(self, matcher: TermMatcher) -> None:
        """Merge in a matcher's new terms, and the exclusions and nesting that it has learned."""
        if self.matcher is None:
            self.matcher = matcher
            return
        known = {repr(term[:4]) for term in self.matcher.terms}
        self.matcher.add(term for term in matcher.terms if repr(term[:4]) not in known)
        self.matcher.excluded |= matcher.excluded
        self.matcher.nested_labels = {*self.matcher.nested_labels, *matcher.nested_labels}
        self.matcher.nests |= matcher.nests

    def add_gold(
        self, docs: Iterable[Doc], spans_key: str = "sc", *, needs_id: bool = False
    ) -> None:
        """Keep the strings of the Docs' mentions. They are the user's text, and may be private."""
        docs = list(docs)
        known = {string[:3]: string for string in self.gold}
        for doc in docs:
            text, digest = doc.text, doc_digest(doc)
            for mention in (m for m in gold_mentions(doc, spans_key) if m.kb_id or not needs_id):
                entry = " ".join(mention.text_in(text).split()), mention.label, mention.kb_id
                counts = known.setdefault(entry, GoldString(*entry, {})).counts
                counts[digest] = counts.get(digest, 0) + 1
        added = list(known.values())[len(self.gold) :]
        self.gold = [*self.gold, *added]
        self._strings.add(_phrases_of(added))
        self.nested_labels |= self._find_nested_labels(docs, spans_key)

    def _find_nested_labels(self, docs: Iterable[Doc], spans_key: str) -> set[str]:
        lead: Counter[str] = Counter()  # by label: correct inner matches minus wrong ones
        for doc in docs:
            gold = [mention for mention in gold_mentions(doc, spans_key) if not mention.gaps]
            right = {(m.start, m.end, m.label) for m in gold}
            over: dict[tuple[int, str], list[Range]] = {}
            for m in gold:
                for place in range(m.start, m.end):
                    over.setdefault((place, m.label), []).append((m.start, m.end))
            for start, end, label in {match[:3] for match in self.find(doc, leave_out_own=True)}:
                around = over.get((start, label), ())
                if any(end <= b and (a, b) != (start, end) for a, b in around):
                    lead[label] += 1 if (start, end, label) in right else -1
        return set(+lead)

    def find(self, doc: Doc, *, leave_out_own: bool = False) -> list[Match]:
        """Every match on whole tokens, in reading order.

        leave_out_own: Ignore gold strings that were annotated only in this document.
        """
        gold_atoms, atoms = self._cut(doc)
        gold = self._find_gold(doc, gold_atoms, leave_out_own)
        found = {(hit.start, hit.end, string.label, True) for hit, string, _ in gold}
        if self.matcher:
            hits, terms = self.matcher.hits(doc, atoms), self.matcher.terms
            found.update((hit.start, hit.end, terms[hit.number].label, False) for hit in hits)
        matches, widest = [], (0, 0)
        for start, end, label, is_gold in sorted(found, key=lambda m: (m[0], -m[1], *m[2:])):
            if end > widest[1]:
                widest = start, end
            matches.append(Match(start, end, label, is_gold, (start, end) != widest))
        return matches

    def look_up(self, doc: Doc, *, leave_out_own: bool = False) -> list[Mention]:
        """The dictionary baseline. A gold string gets its most frequent label and id."""
        gold_atoms, atoms = self._cut(doc)
        listed: defaultdict[Range, list[Mention]] = defaultdict(list)
        for mention in self.matcher.candidates(doc, atoms) if self.matcher else ():
            listed[mention.start, mention.end].append(mention)
        votes: defaultdict[Range, Counter[tuple[str, str | None]]] = defaultdict(Counter)
        for hit, string, count in self._find_gold(doc, gold_atoms, leave_out_own):
            votes[hit.start, hit.end][string.label, string.kb_id] += count
        found = [_elect(extent, own, listed.pop(extent, [])) for extent, own in votes.items()]
        found += [mention for own in listed.values() for mention in own]
        followed = on_tokens(doc, follow_definitions(atoms.text, found), before_stop=True)
        nested = self.nested_labels.union(self.matcher.nested_labels if self.matcher else ())
        return keep_longest(followed, nested, self.matcher.nests if self.matcher else True)

    def _cut(self, doc: Doc) -> tuple[Atoms, Atoms]:
        """Split the text for the gold strings and for the term list, whose language may differ."""
        atoms = self._strings.folding.cut(doc.text)
        if self.matcher and self.matcher.folding.lang != self.lang:
            return atoms, self.matcher.folding.cut(atoms.text)
        return atoms, atoms

    def _find_gold(
        self, doc: Doc, atoms: Atoms, leave_out_own: bool
    ) -> Iterator[tuple[Hit, GoldString, int]]:
        own = doc_digest(doc) if leave_out_own and self.gold else b""
        for hit in on_tokens(doc, self._strings.find(atoms)):
            string = self.gold[hit.number]
            if count := sum(string.counts.values()) - string.counts.get(own, 0):
                yield hit, string, count

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(
            {
                "lang": self.lang,
                "matcher": self.matcher.to_bytes() if self.matcher else None,
                "gold": [[*string[:3], list(string.counts.items())] for string in self.gold],
                "keys": self._strings.save(),
                "nested_labels": sorted(self.nested_labels),
            }
        )

    def from_bytes(self, data: bytes) -> Self:
        """As in spaCy: `Lexicon().from_bytes(data)`."""
        saved = srsly.msgpack_loads(data)
        self.lang, self.nested_labels = saved["lang"], frozenset(saved["nested_labels"])
        self.matcher = TermMatcher([]).from_bytes(saved["matcher"]) if saved["matcher"] else None
        self.gold = [
            GoldString(text, label, kb_id, dict(counts))
            for text, label, kb_id, counts in saved["gold"]
        ]
        self._strings = PhraseIndex(Folding(self.lang))
        self._strings.load(_phrases_of(self.gold), saved["keys"])
        return self


def _phrases_of(strings: Iterable[GoldString]) -> list[str]:
    """Blank out single characters, such as a figure's "c", which mean nothing out of context."""
    return [string.text if len(string.text) > 1 else "" for string in strings]


def _elect(extent: Range, votes: Counter[tuple[str, str | None]], listed: list[Mention]) -> Mention:
    """The gold's most frequent label and id. If the gold has no id, the term list's is used."""
    labels: Counter[str] = Counter()
    for (label, _), count in votes.items():
        labels[label] += count
    label = labels.most_common(1)[0][0]
    ids = [kb_id for (its, kb_id), _ in votes.most_common() if its == label and kb_id]
    same = (m for m in listed if m.label == label and (not ids or m.kb_id == ids[0]))
    return next(same, Mention.at(*extent, label, kb_id=ids[0] if ids else None))
