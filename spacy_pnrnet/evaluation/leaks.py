"""Scoring a pipeline as a redactor: how much of the gold it hides, and how much other text."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..data.annotations.mentions import Mention
from .recall_bound import find_words

_CONTEXT_WORDS = 8  # shown on each side of a leak in the report; it changes no score


class Leak(NamedTuple):
    """A gold mention with words that stay visible."""

    document: str
    label: str
    words: list[tuple[str, str]]  # with some context: each text, and "leaked", "hidden" or ""


class Leaks:
    """Accumulates counts, a Doc at a time. A word is hidden if a mention of `labels` covers it."""

    def __init__(self, labels: Sequence[str]):
        self.labels = list(labels)
        self.found: list[Leak] = []
        self._overall: Counter[str] = Counter()
        self._by_label = {label: Counter[str]() for label in labels}

    def add(self, name: str, doc: Doc, gold: Sequence[Mention], found: Sequence[Mention]) -> None:
        def words_of(side: Sequence[Mention], label: str, whole: bool) -> list[list[int]]:
            return find_words(doc, [m for m in side if m.label == label], whole=whole)

        covered = {label: set(chain(*words_of(found, label, True))) for label in self.labels}
        hidden, everything = set(chain(*covered.values())), []
        for label, counts in self._by_label.items():
            marked = words_of(gold, label, False)
            everything += marked
            counts.update(_count(marked, hidden))
            counts["hidden_by_own_label"] += len(covered[label].intersection(chain(*marked)))
            for words in (words for words in marked if not hidden.issuperset(words)):
                around = doc[max(0, words[0] - _CONTEXT_WORDS) : words[-1] + _CONTEXT_WORDS + 1]
                shown = [
                    (
                        token.text_with_ws,
                        "hidden" if token.i in hidden else "leaked" * (token.i in words),
                    )
                    for token in around
                ]
                self.found.append(Leak(name, label, shown))
        self._overall.update(
            _count(everything, hidden),
            documents=int(bool(everything)),
            clean_documents=int(bool(everything) and hidden.issuperset(chain(*everything))),
            all_words=sum(not token.is_space for token in doc),
            all_hidden=len(hidden),
        )

    def to_dict(self) -> dict[str, Any]:
        by_label = {label: dict(counts) for label, counts in self._by_label.items()}
        return {"overall": dict(self._overall), "by_label": by_label}


def _count(marked: Sequence[Sequence[int]], hidden: set[int]) -> dict[str, int]:
    words = set(chain(*marked))
    return {
        "words": len(words),
        "hidden_words": len(words & hidden),
        "mentions": len(marked),
        "hidden_mentions": sum(map(hidden.issuperset, marked)),
    }
