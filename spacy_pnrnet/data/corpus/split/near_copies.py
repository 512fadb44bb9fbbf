"""Grouping a corpus's texts with their copies and near-copies."""

from collections.abc import Sequence

from ....util.digests import text_digest
from ....util.fingerprints import CopyIndex, fingerprint, hash_runs


def find_originals(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first one that a chain of copies and near-copies leads to."""
    from scipy.cluster.hierarchy import DisjointSet

    firsts: dict[bytes, int] = {}
    exact = [firsts.setdefault(text_digest(text), index) for index, text in enumerate(texts)]
    # In the digests' order, so that the order of the texts does not decide what is found.
    distinct = [index for _, index in sorted(firsts.items())]
    runs = [hash_runs(texts[index]) for index in distinct]
    copies, families = CopyIndex(list(map(fingerprint, runs))), DisjointSet(distinct)
    for index, own in zip(distinct, runs, strict=True):
        for other in copies.find(own) if len(own) else ():
            families.merge(index, distinct[other])
    original: dict[int, int] = {}
    for family in families.subsets():
        original |= dict.fromkeys(family, min(family))
    return [original[index] for index in exact]


def is_long(text: str) -> bool:
    """Whether it is too long to be like another text by chance."""
    return len(hash_runs(text)) > 0
