"""One file of a term list: how to read it, the rules for every format, and what it leaves out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...data.records.record import WHOLE_FILE, read_kb_id
from ...data.records.sources import Source
from ..matching import Term
from .columns import GivenColumns

_LONGEST_TERM, LONGEST_PLACEHOLDER = 1000, 8


@dataclass
class ListFile:
    source: Source
    given: GivenColumns | None
    needs_label: bool
    left_out: Counter[str]  # by reason

    def terms(
        self,
        label: str,
        names: Sequence[Any],
        given_id: object = None,
        place: str = WHOLE_FILE,
        alt_ids: Sequence[str] = (),
    ) -> Iterator[Term]:
        """One concept's terms. `names` are phrases or token patterns, the preferred one first."""
        kb_id, name = read_kb_id(given_id), None
        if given_id and not kb_id:
            self.left_out[f"the placeholder {given_id!r} as an id"] += 1
        for text in filter(None, names):
            if len(text) > _LONGEST_TERM:
                cause = f"a term may have {_LONGEST_TERM:,} characters at most: {text!r:.40}."
                raise self.source.error(cause, place)
            if len(text) <= LONGEST_PLACEHOLDER and _is_placeholder(text):
                self.left_out[f"the placeholder {text!r} as a name"] += 1
                continue
            name = name or (text if kb_id and isinstance(text, str) else None)
            yield Term(label, text, kb_id, name, alt_ids)


def mark_acronyms(terms: list[Term]) -> list[Term]:
    """Mark the long words in capitals, such as IMPACT, unless the list shows them to be words."""
    capitals = {i: str(t.pattern) for i, t in enumerate(terms) if str(t.pattern).isupper()}
    long = {i: s.lower() for i, s in capitals.items() if s[5:] and (s.isalpha() or " " in s)}
    # A list of gene symbols is in capitals too, but few of its terms are long words.
    if not long or (len(capitals) >= 0.9 * len(terms) and 2 * len(long) > len(terms)):
        return terms
    # ANXIETY is a word if another concept is "Anxiety disorder". A symbol's own name shows nothing.
    words, own = set(long.values()), {(terms[i].kb_id or "", word) for i, word in long.items()}
    used = ((t, w) for t in terms for w in words.intersection(str(t.pattern).lower().split()))
    others = ((t, w) for t, w in used if (t.kb_id, w) not in own)
    ordinary = {(t.label, w) for t, w in others if w.upper() not in str(t.pattern)}
    marked = {i for i, w in long.items() if w.isalpha() and (terms[i].label, w) not in ordinary}
    return [term._replace(is_acronym=True) if i in marked else term for i, term in enumerate(terms)]


def _is_placeholder(text: Any) -> bool:
    """Words such as "null" and "none" are no ids, but may be real names."""
    return isinstance(text, str) and (text == "NULL" or not (text.isalpha() or read_kb_id(text)))
