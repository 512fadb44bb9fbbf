"""Document context for linking: a mention's long form, and the ids of the other mentions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...data.annotations.mentions import Mention
from ..abbreviations import find_definitions
from .name_index import name_key, split_words
from .ranking import Choices, Evidence

_WORD = re.compile(r"\w+")
_LONGEST_ABBREVIATION = 6
_BORROWED = Evidence(borrowed=True)


class Query(NamedTuple):
    """Within a document, mentions with equal queries get the same id."""

    text: str
    long_form: str  # the text, with the abbreviations that the document defines written out
    label: str


class Link(NamedTuple):
    kb_id: str
    score: float


def make_queries(text: str, found: Sequence[Mention]) -> list[Query]:
    long_forms = _find_long_forms(text, found)

    def write_out(own: str) -> str:
        def replace(word: re.Match) -> str:
            forms = (word[0], word[0].removesuffix("s"), f"{word[0]}s")
            long = next((long_forms[form] for form in forms if form in long_forms), word[0])
            # Drop an abbreviation that is beside its long form: "embryonic stem (ES) cell".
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
        # A mention's boundaries are more reliable than those that `find_definitions` guesses.
        ending = ending_at.get(each.end) or [Mention.at(each.start, each.end, "")]
        nearest = min(ending, key=lambda mention: abs(mention.start - each.start))
        long_forms.setdefault(each.short, _words_of(nearest, text))
    return long_forms


class Context:
    def __init__(self, links: Mapping[Query, Link]):
        """`links` are the first-pass links, made for each string without context."""
        self._by_id: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._by_initial: defaultdict[tuple[str, str], list[tuple[str, Link]]] = defaultdict(list)
        for query, link in sorted(links.items(), key=lambda item: item[1].score):
            spelt = "".join(split_words(query.long_form))
            self._by_id[link.kb_id][name_key(query.long_form)] = link.score
            self._by_initial[spelt[:1], query.label].append((spelt, link))

    def support(self, query: Query, choices: Choices) -> Choices:
        """The choices and the ids of the string's possible long forms, with their context."""
        key, abbreviated = name_key(query.long_form), dict(self._abbreviated(query))
        supported = {}
        for kb_id in [*choices, *abbreviated]:
            scores = (score for other, score in self._by_id.get(kb_id, {}).items() if other != key)
            supported[kb_id] = choices.get(kb_id, _BORROWED)._replace(
                in_document=max(scores, default=0), abbreviates=abbreviated.get(kb_id, 0)
            )
        return supported

    def _abbreviated(self, query: Query) -> Iterator[Link]:
        """The links of strings that contain the query's letters in order, highest score last."""
        letters = "".join(split_words(query.long_form))
        if not 0 < len(letters) <= (3 if query.long_form[1:].islower() else _LONGEST_ABBREVIATION):
            return
        for spelt, link in self._by_initial.get((letters[0], query.label), ()):
            rest = iter(spelt)
            if len(spelt) > len(letters) + 2 and all(letter in rest for letter in letters):
                yield link
