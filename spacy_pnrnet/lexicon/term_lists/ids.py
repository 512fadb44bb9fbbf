"""An id must mean one thing, across all the lists that are used together."""

from collections import defaultdict
from collections.abc import Iterable

from ...errors import InputError
from ..matching import Term


def require_distinct_ids(known: Iterable[Term], new: Iterable[Term], place: object) -> None:
    """Refuse two lists that each number their own rows, unless they agree on the names."""
    theirs, ours = _names_by_number(known), _names_by_number(new)
    shared = sorted(ours.keys() & theirs.keys(), key=int)
    clashes = [kb_id for kb_id in shared if ours[kb_id].isdisjoint(theirs[kb_id])]
    if shared and int(shared[0]) <= 1 and 2 * len(clashes) > len(shared):
        kb_id = clashes[0]
        raise InputError(
            f"{place}: its id {kb_id} is {min(ours[kb_id])!r}, and in an earlier list it is "
            f"{min(theirs[kb_id])!r}. Give each list's ids a prefix of their own, as in city:1. If "
            "they are the same concepts, put their names in one file."
        )


def _names_by_number(terms: Iterable[Term]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for term in terms:
        if term.kb_id and term.kb_id.isdecimal() and len(term.kb_id) < 20:
            names[term.kb_id].add(str(term.pattern))
    return names
