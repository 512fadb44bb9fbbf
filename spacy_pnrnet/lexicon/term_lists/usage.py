"""Counts of a term list's matches, and of those that the gold contradicts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...data.annotations.mentions import Mention
from ..matching import term_key

_FEWEST_CONTRADICTIONS = 2
_SHOWN = 5

Entry = tuple[str, str]  # a label and a term's key


@dataclass
class TermUsage:
    matches: Counter[Entry] = field(default_factory=Counter)
    right: Counter[Entry] = field(default_factory=Counter)
    wrong: Counter[Entry] = field(default_factory=Counter)

    def add(self, text: str, found: Iterable[Mention]) -> None:
        self.matches.update(_entry(mention, text) for mention in found)

    def compare(self, text: str, found: Iterable[Mention], gold: Sequence[Mention]) -> None:
        """`gold` must be complete for these labels. A match inside a longer mention is no error."""
        keys = {mention.key for mention in gold}
        for match in found:
            around = (m for m in gold if m.start <= match.start and match.end <= m.end)
            if match.key in keys:
                self.right[_entry(match, text)] += 1
            elif all(mention.fragments == match.fragments for mention in around):
                self.wrong[_entry(match, text)] += 1

    @property
    def contradicted(self) -> list[Entry]:
        """Terms that the gold shows to be wrong more often than right, most errors first."""
        counts = self.wrong.most_common()
        return [e for e, n in counts if n >= _FEWEST_CONTRADICTIONS and n > self.right[e]]

    def to_dict(self) -> dict[str, Any]:
        return {
            "matched": [
                {"term": term, "label": label, "matches": count}
                for (label, term), count in self.matches.most_common()
            ],
            "contradicted": [
                {"term": e[1], "label": e[0], "against": self.wrong[e], "for": self.right[e]}
                for e in self.contradicted
            ],
        }

    def describe(self, labels: Iterable[str]) -> str:
        lines = []
        for label in sorted(labels):
            own = Counter({term: n for (its, term), n in self.matches.items() if its == label})
            top = ", ".join(f"{term!r} {count:,}" for term, count in own.most_common(_SHOWN))
            counts = f"  {label}: {own.total():,} matches of {len(own):,} terms"
            lines.append(f"{counts}, most often {top}" if own else counts)
        if wrong := self.contradicted:
            top = ", ".join(f"{e[1]!r} as {e[0]} {self.wrong[e]:,} times" for e in wrong[:_SHOWN])
            lines.append(f"  Left out {len(wrong):,} terms that the gold contradicts: {top}")
        return "\n".join(lines)


def _entry(mention: Mention, text: str) -> Entry:
    return mention.label, term_key(mention.text_in(text))
