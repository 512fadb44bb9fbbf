"""Features computed on a whole Doc, passed in `user_data` to the pieces cut from it for training.

A piece alone cannot show whether its text is hard-wrapped, or what its abbreviations stand for.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from spacy.tokens import Doc

from ...lexicon.lexicon import Lexicon, Match
from ...util.digests import WHOLE_DIGEST, doc_digest
from .line_breaks import CARRIED_LINES, judge_lines, judge_pieces


def carry_to_pieces(
    whole: Doc, pieces: Sequence[Doc], matches: Mapping[str, Iterable[Match]]
) -> None:
    """`pieces` must concatenate to the text of `whole`. `matches` is keyed by spans key."""
    for piece, lines in zip(pieces, judge_pieces(whole, pieces), strict=True):
        piece.user_data[CARRIED_LINES] = tuple(lines)
    edges = list(accumulate((len(piece.text) for piece in pieces), initial=0))
    for spans_key, found in matches.items():
        shares: list[list[tuple[Any, ...]]] = [[] for _ in pieces]
        for start, end, *rest in found:
            # A match that crosses a cut goes to both pieces, with offsets beyond their edges.
            first, stop = bisect_right(edges, start) - 1, bisect_left(edges, end)
            for place in range(max(first, 0), min(stop, len(pieces))):
                shares[place].append((start - edges[place], end - edges[place], *rest))
        for piece, share in zip(pieces, shares, strict=True):
            piece.user_data[_matches_key(spans_key)] = share


def carry_to_variant(source: Doc, variant: Doc) -> None:
    """For an augmented copy of `source`. Lexicon matches are not copied, as the words differ."""
    variant.user_data[CARRIED_LINES] = tuple(judge_lines(source))
    variant.user_data[WHOLE_DIGEST] = doc_digest(source)


def find_matches(doc: Doc, lexicon: Lexicon, spans_key: str, is_train: bool) -> list[Match]:
    """In training, omit strings from the Doc's own gold, or the network learns only to copy."""
    if (carried := doc.user_data.get(_matches_key(spans_key))) is not None:
        return [Match(*match) for match in carried]
    return lexicon.find(doc, leave_out_own=is_train)


def _matches_key(spans_key: str) -> Any:
    return "pnrnet.matches", spans_key
