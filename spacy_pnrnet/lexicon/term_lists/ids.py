"""An id must mean one thing, across all the lists that are used together."""

from collections import defaultdict
from collections.abc import Iterable

from ...errors import InputError
from ..matching import Term


class NumberedIds:
    """The names that earlier lists have given to each id that is a number."""

    def __init__(self, terms: Iterable[Term] = ()):
        self._names = _names_by_number(terms)

    def add(self, terms: Iterable[Term], place: object) -> None:
        """Refuse two lists that each number their own rows, unless they agree on the names."""
        theirs, ours = self._names, _names_by_number(terms)
        shared = sorted((kb_id for kb_id in ours if kb_id in theirs), key=int)
        clashes = [kb_id for kb_id in shared if ours[kb_id].isdisjoint(theirs[kb_id])]
        if shared and int(shared[0]) <= 1 and 2 * len(clashes) > len(shared):
            kb_id = clashes[0]
            raise InputError(
                f"{place}: its id {kb_id} is {min(ours[kb_id])!r}, and in an earlier list it is "
                f"{min(theirs[kb_id])!r}. Give each list's ids a prefix of their own, as in "
                "city:1. If they are the same concepts, put their names in one file."
            )
        for kb_id, names in ours.items():
            theirs[kb_id] |= names


def _names_by_number(terms: Iterable[Term]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for term in terms:
        if term.kb_id and term.kb_id.isdecimal() and len(term.kb_id) < 20:
            names[term.kb_id].add(str(term.pattern))
    return names
