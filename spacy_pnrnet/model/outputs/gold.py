"""Gold spans as the network's targets, with a report of the spans that cannot be used."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from spacy.tokens import Span
from spacy.training import Example

from ...data.annotations.coverage import COMPLETE, Coverage
from ...data.annotations.mentions import Mention
from ...data.annotations.span_groups import get_coverage, mentions
from ...errors import InputError
from ...network.fragments import GAP_REACH
from ...network.settings import NetworkSettings
from ...network.types import Window
from ..windows import token_texts, visible_offsets

# A label, its first and last word counted from the window's start, and its gaps.
Target = tuple[str, int, int, int]
_INSIDE_TOKEN = "with an edge inside one of the tokenizer's tokens"


@dataclass
class WindowGold:
    coverage: Coverage = COMPLETE
    marked: dict[Target, float] = field(default_factory=dict)  # each with its confidence
    rejected: list[Target] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)  # for each of `marked`


@dataclass
class GoldReport:
    """How many gold spans were seen, and how many were left out for each reason."""

    total: int = 0
    unusable: Counter[str] = field(default_factory=Counter)
    first_cases: dict[str, str] = field(default_factory=dict)

    def leave_out(self, span: Span, reason: str) -> None:
        self.unusable[reason] += 1
        self.first_cases.setdefault(reason, span.text[:60])

    def __str__(self) -> str:
        reasons = (
            f"\n- {count} {reason}, such as {self.first_cases[reason]!r}"
            for reason, count in self.unusable.most_common()
        )
        return (
            f"{self.unusable.total()} of {self.total} gold spans cannot be used in training:"
            + "".join(reasons)
        )


def align_gold(
    example: Example,
    windows: Sequence[Window],
    spans_key: str,
    settings: NetworkSettings,
    report: GoldReport,
) -> dict[Window, WindowGold]:
    """The gold of each of the example's windows. It is empty if the Doc is not annotated."""
    if spans_key not in (reference := example.reference).spans:
        return {}
    _require_same_characters(example)
    words = [text for text in token_texts(example.predicted) if not text.isspace()]
    coverage = get_coverage(reference, spans_key)
    gold = {window: WindowGold(coverage) for window in windows}
    word_at = {edge: word for word, edge in enumerate(visible_offsets(words))}
    gold_edges = visible_offsets(token_texts(reference))
    window_starts = [window.start - windows[0].start for window in windows]

    def find_gaps(mention: Mention, start: int) -> int | str:
        if not settings.learns_fragments:
            return "with a gap, which needs `learn_fragments` and a `decoder_depth`"
        parts = [reference.char_span(*part, alignment_mode="expand") for part in mention.fragments]
        gaps = 0
        for before, after in pairwise(filter(None, parts)):
            first, stop = word_at.get(gold_edges[before.end]), word_at.get(gold_edges[after.start])
            if first is None or stop is None:
                return _INSIDE_TOKEN
            gaps |= sum(1 << (word - start - 1) for word in range(first, stop))
        return f"with a gap over {GAP_REACH} words from its start" if gaps >> GAP_REACH else gaps

    def locate(span: Span, mention: Mention) -> tuple[Window, Target] | str:
        """The span's window and target, or the reason why it cannot be used."""
        start, stop = word_at.get(gold_edges[span.start]), word_at.get(gold_edges[span.end])
        if not span.label_:
            return "with no label"
        if not span.text.strip():
            return "empty or all whitespace"
        if start is None or stop is None:
            return _INSIDE_TOKEN
        if stop - start > settings.longest_mention:
            limit = "max_mention_length" if settings.decoder_depth else "pyramid_depth"
            return f"longer than `{limit}` ({settings.longest_mention})"
        if isinstance(gaps := find_gaps(mention, start) if mention.gaps else 0, str):
            return gaps
        place = bisect_right(window_starts, start) - 1
        origin = window_starts[place]
        if stop - origin > windows[place].reach:
            return "running past the end of a sentence, which the paper's form reads alone"
        return windows[place], (span.label_, start - origin, stop - 1 - origin, gaps)

    group = reference.spans[spans_key]
    for span, mention in zip(group, mentions(reference, spans_key), strict=True):
        report.total += 1
        found = locate(span, mention)
        if isinstance(found, str):
            report.leave_out(span, found)
            continue
        window, target = found
        if target in (marked := gold[window].marked):
            report.leave_out(span, "repeating another span")
        elif len(marked) >= _capacity(window, settings):
            report.leave_out(span, "beyond their window's queries (see `base_queries`)")
        else:
            # Only a pseudo-label keeps its score. A span that a person accepted has confidence 1.
            score = mention.score if mention.label in coverage.by_machine else None
            marked[target] = 1.0 if score is None else score
            gold[window].mentions.append(replace(mention, score=score))
    for wrong in coverage.rejected:
        place = reference.char_span(wrong.start, wrong.end, wrong.label)
        if place is not None and not isinstance(found := locate(place, wrong), str):
            gold[found[0]].rejected.append(found[1])
    return gold


def _require_same_characters(example: Example) -> None:
    predicted, reference = ("".join(doc.text.split()) for doc in (example.x, example.y))
    if predicted != reference:
        raise InputError(
            f"An example's gold text differs from the text to tag: {example.y.text[:60]!r} "
            f"against {example.x.text[:60]!r}."
        )


def _capacity(window: Window, settings: NetworkSettings) -> int:
    """How many queries the window gets: no more than it has spans to propose."""
    queries = settings.query_count(window.length)
    if settings.queries == "learned":
        return queries
    spans = sum(min(settings.pyramid_depth, window.reach - i) for i in range(window.length))
    return min(queries, spans)
