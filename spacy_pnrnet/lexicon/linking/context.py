"""What a document says of a mention: its long form, and the ids of the mentions around it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...data.annotations.mentions import Mention
from ..abbreviations import find_definitions
from .name_index import name_key, split_words

_WORD = re.compile(r"\w+")
_LONGEST_ABBREVIATION = 6


class Query(NamedTuple):
    """In one document, mentions with the same of these get the same id."""

    text: str
    long_form: str  # the text, with the abbreviations that the document defines written out
    label: str


class Link(NamedTuple):
    kb_id: str
    score: float


class Support(NamedTuple):
    """An id's best score from any other string, and from a possible long form."""

    in_document: float = 0.0
    abbreviates: float = 0.0


def make_queries(text: str, found: Sequence[Mention]) -> list[Query]:
    long_forms = _find_long_forms(text, found)

    def write_out(own: str) -> str:
        def replace(word: re.Match) -> str:
            forms = (word[0], word[0].removesuffix("s"), f"{word[0]}s")
            long = next((long_forms[form] for form in forms if form in long_forms), word[0])
            # As in "embryonic stem (ES) cell".
            return "" if long != word[0] and long in own else long

        return long_forms.get(own) or _WORD.sub(replace, own)

    strings = (_words_of(mention, text) for mention in found)
    return [Query(s, write_out(s), m.label) for s, m in zip(strings, found, strict=True)]


def _words_of(mention: Mention, text: str) -> str:
    return " ".join(mention.text_in(text).split())


def _find_long_forms(text: str, found: Sequence[Mention]) -> dict[str, str]:
    ending_at = defaultdict(list)
    for mention in found:
        ending_at[mention.end].append(mention)
    long_forms: dict[str, str] = {}
    for each in find_definitions(text):
        # A mention's edges are better than the rule's.
        ending = ending_at.get(each.end) or [Mention.at(each.start, each.end, "")]
        nearest = min(ending, key=lambda mention: abs(mention.start - each.start))
        long_forms.setdefault(each.short, _words_of(nearest, text))
    return long_forms


class Context:
    def __init__(self, links: Mapping[Query, Link]):
        """`links` are what each string's own words gave."""
        self._by_id: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._by_initial: defaultdict[tuple[str, str], list[tuple[str, Link]]] = defaultdict(list)
        for query, link in sorted(links.items(), key=lambda item: item[1].score):
            spelt = "".join(split_words(query.long_form))
            self._by_id[link.kb_id][name_key(query.long_form)] = link.score
            self._by_initial[spelt[:1], query.label].append((spelt, link))

    def support(self, query: Query, ids: Iterable[str]) -> dict[str, Support]:
        """For these ids, and then for those of the string's possible long forms."""
        key, abbreviated = name_key(query.long_form), dict(self._abbreviated(query))
        return {
            kb_id: Support(
                max((s for k, s in self._by_id.get(kb_id, {}).items() if k != key), default=0.0),
                abbreviated.get(kb_id, 0.0),
            )
            for kb_id in [*ids, *abbreviated]
        }

    def _abbreviated(self, query: Query) -> Iterator[Link]:
        """Those of the strings that have this one's letters in order, the surest last."""
        letters = "".join(split_words(query.long_form))
        if not 0 < len(letters) <= (3 if query.long_form[1:].islower() else _LONGEST_ABBREVIATION):
            return
        for spelt, link in self._by_initial.get((letters[0], query.label), ()):
            rest = iter(spelt)
            if len(spelt) > len(letters) + 2 and all(letter in rest for letter in letters):
                yield link
