"""Gold spans as the network's targets, with an account of those it cannot use."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from spacy.tokens import Span
from spacy.training import Example

from ..errors import InputError
from ..mentions import mentions
from ..network.settings import NetworkSettings
from ..network.types import Window
from ..windows import visible_offsets
from .layout import Layout

# A label, and its first and last word counted from the window's start.
Target = tuple[str, int, int]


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
    examples: Sequence[Example],
    layout: Layout,
    spans_key: str,
    settings: NetworkSettings,
    report: GoldReport,
) -> dict[Window, list[Target]]:
    """The targets of each window. Those of a Doc without the key, being unannotated, are absent."""
    targets: dict[Window, list[Target]] = {}
    for example, indices, windows in zip(
        examples, layout.token_indices, layout.windows, strict=True
    ):
        if spans_key not in example.reference.spans:
            continue
        _require_same_characters(example)
        targets.update({window: [] for window in windows})
        words = [example.predicted[i].text for i in indices.tolist()]
        word_edges = visible_offsets(words)
        word_at = {edge: word for word, edge in enumerate(word_edges)}
        gold_edges = visible_offsets([token.text for token in example.reference])
        window_starts = [window.start - windows[0].start for window in windows]

        group = example.reference.spans[spans_key]
        for span, mention in zip(group, mentions(example.reference, spans_key), strict=True):
            report.total += 1
            start, stop = word_at.get(gold_edges[span.start]), word_at.get(gold_edges[span.end])
            if not span.label_:
                report.leave_out(span, "with no label")
            elif not span.text.strip():
                report.leave_out(span, "empty or all whitespace")
            elif mention.gaps:
                report.leave_out(span, "with a gap")
            elif start is None or stop is None:
                report.leave_out(span, "with an edge inside one of the tokenizer's tokens")
            elif stop - start > settings.longest_mention:
                limit = "max_mention_length" if settings.decoder_depth else "pyramid_depth"
                report.leave_out(span, f"longer than `{limit}` ({settings.longest_mention})")
            else:
                place = bisect_right(window_starts, start) - 1
                window, origin = windows[place], window_starts[place]
                target = (span.label_, start - origin, stop - 1 - origin)
                if target in targets[window]:
                    report.leave_out(span, "repeating another span")
                elif len(targets[window]) >= _capacity(window, settings):
                    report.leave_out(span, "beyond their window's queries (see `base_queries`)")
                else:
                    targets[window].append(target)
    return targets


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
