"""Sorts gold and predicted mentions into the kinds of error in docs/reference/scores.md."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from spacy.tokens import Doc

from ..data.annotations.mentions import Mention, reading_order
from ..model.windows import cut_windows


class Verdict(StrEnum):
    CORRECT = "correct"
    MISSED = "missed"
    SPURIOUS = "spurious"
    WRONG_LABEL = "wrong label"
    WRONG_BOUNDARY = "wrong boundary"
    WRONG_ID = "wrong id"
    WRONG_ATTRIBUTE = "wrong attribute"


class Outcome(NamedTuple):
    verdict: Verdict
    gold: Mention | None
    predicted: Mention | None

    @property
    def mentions(self) -> list[Mention]:
        return [mention for mention in (self.gold, self.predicted) if mention]


class Passage(NamedTuple):
    """A sentence, or several where a mention runs across them."""

    document: str  # its number, and where it came from
    start: int
    text: str
    outcomes: list[Outcome]


def judge(gold: Sequence[Mention], predicted: Sequence[Mention]) -> list[Outcome]:
    """Pair mentions one to one: exact matches first, then equal offsets, then most overlap."""
    expected, found = sorted(gold, key=reading_order), sorted(predicted, key=reading_order)
    starts = [mention.start for mention in found]
    longest = max((mention.end - mention.start for mention in found), default=0)
    candidates = []
    for i, wanted in enumerate(expected):
        for j in range(
            bisect_left(starts, wanted.start - longest), bisect_left(starts, wanted.end)
        ):
            shared = min(wanted.end, found[j].end) - max(wanted.start, found[j].start)
            covered = max(wanted.end, found[j].end) - min(wanted.start, found[j].start)
            same_label = wanted.label == found[j].label
            same_place = wanted.fragments == found[j].fragments
            if shared > 0 and (same_label or same_place):
                candidates.append((not same_place, -shared / covered, not same_label, i, j))

    outcomes = []
    missed, spurious = dict(enumerate(expected)), dict(enumerate(found))
    for other_place, _, other_label, i, j in sorted(candidates):
        if i in missed and j in spurious:
            faults = {
                Verdict.WRONG_LABEL: other_label,
                Verdict.WRONG_BOUNDARY: other_place,
                Verdict.WRONG_ID: missed[i].kb_id not in (None, found[j].kb_id),
                Verdict.WRONG_ATTRIBUTE: missed[i].attribute_values != found[j].attribute_values,
            }
            verdict = next((kind for kind in faults if faults[kind]), Verdict.CORRECT)
            outcomes.append(Outcome(verdict, missed.pop(i), spurious.pop(j)))
    outcomes += [Outcome(Verdict.MISSED, mention, None) for mention in missed.values()]
    outcomes += [Outcome(Verdict.SPURIOUS, None, mention) for mention in spurious.values()]
    return outcomes


@dataclass
class Mistakes:
    """Accumulates a system's outcomes, a Doc at a time."""

    passages: list[Passage] = field(default_factory=list)
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    # By gold label and predicted label. None stands for no mention of that extent.
    confusions: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)

    def add(self, name: str, doc: Doc, gold: list[Mention], predicted: list[Mention]) -> None:
        outcomes = judge(gold, predicted)
        self.passages += _cut_passages(name, doc, outcomes)
        self.verdicts.update(outcome.verdict for outcome in outcomes)
        for verdict, wanted, found in outcomes:
            labels = (wanted.label if wanted else None, found.label if found else None)
            if verdict is Verdict.WRONG_BOUNDARY:
                self.confusions.update([(labels[0], None), (None, labels[1])])
            else:
                self.confusions[labels] += 1


def _cut_passages(name: str, doc: Doc, outcomes: list[Outcome]) -> Iterator[Passage]:
    words = [token for token in doc if not token.is_space]
    cuts = [words[window.start].idx for window in cut_windows([word.text for word in words])[1:]]
    crossed = {
        cut
        for outcome in outcomes
        for mention in outcome.mentions
        for cut in cuts[bisect_right(cuts, mention.start) : bisect_left(cuts, mention.end)]
    }
    cuts = [cut for cut in cuts if cut not in crossed]
    groups: list[list[Outcome]] = [[] for _ in range(len(cuts) + 1)]
    for outcome in outcomes:
        groups[bisect_right(cuts, outcome.mentions[0].start)].append(outcome)
    text = doc.text
    for (start, end), group in zip(pairwise([0, *cuts, len(text)]), groups, strict=True):
        yield Passage(name, start, text[start:end], group)
