"""What is in a corpus, counted in words: tokens that are not whitespace."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import accumulate, chain
from typing import NamedTuple, Self

from spacy.training import Example

from ..annotations.attributes import Value
from ..annotations.nesting import find_depths
from ..annotations.span_groups import get_coverage, gold_mentions
from ..formats.general.docbin import ORIGIN

# Sentences, their mean length, nested %, mean and max entities per sentence, mean and max length.
Figures = tuple[int, float, float | None, float, int, float, int]


class Limits(NamedTuple):
    """The network's limits, against which the data is checked."""

    pyramid_depth: int
    longest_mention: int
    cut_windows: Callable[[Sequence[str]], list[range]]
    query_count: Callable[[int], int]
    learns_fragments: bool = True


@dataclass
class Statistics:
    """Each Counter says how often a value occurs."""

    documents: int = 0
    unannotated: int = 0
    words: int = 0
    nested: int = 0  # entities that share a word with another
    discontinuous: int = 0
    crowded_windows: int = 0
    sentence_entities: Counter[int] = field(default_factory=Counter)
    entity_lengths: Counter[int] = field(default_factory=Counter)
    depths: Counter[int] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    values: Counter[tuple[str, Value]] = field(default_factory=Counter)  # of attributes
    unlearned: Counter[str] = field(default_factory=Counter)  # the other attributes, by name
    texts: list[tuple[str, str]] = field(default_factory=list)  # (location, text)
    inexpressible: list[str] = field(default_factory=list)  # mentions with an edge inside a token

    @classmethod
    def of(cls, examples: Iterable[Example], spans_key: str, limits: Limits) -> Self:
        statistics = cls()
        for example in examples:
            statistics.documents += 1
            if spans_key in example.reference.spans:
                statistics._add(example, spans_key, limits)
            else:
                statistics.unannotated += 1
        return statistics

    def __add__(self, other: Self) -> Self:
        names = (each.name for each in fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))

    @property
    def entities(self) -> int:
        return self.labels.total()

    def longer_than(self, limit: int) -> int:
        return sum(count for length, count in self.entity_lengths.items() if length > limit)

    def figures(self) -> Figures:
        """A column of the paper's Table 7."""
        sentences, entities = self.sentence_entities.total(), max(self.entities, 1)
        return (
            sentences,
            self.words / max(sentences, 1),
            100 * self.nested / entities,
            self.entities / max(sentences, 1),
            max(self.sentence_entities, default=0),
            sum(length * count for length, count in self.entity_lengths.items()) / entities,
            max(self.entity_lengths, default=0),
        )

    def _add(self, example: Example, spans_key: str, limits: Limits) -> None:
        reference = example.reference
        words = [token for token in reference if not token.is_space]
        places = [word.idx for word in words]
        spans = gold_mentions(reference, spans_key)
        extents = [(bisect_right(places, s.start) - 1, bisect_left(places, s.end)) for s in spans]
        self.words += len(words)
        if words:
            place = reference.user_data.get(ORIGIN) or f"Doc {self.documents}"
            self.texts.append((place, reference.text))
        self.labels.update(span.label for span in spans)
        learned = get_coverage(reference, spans_key).learned
        for name, value in (pair for span in spans for pair in span.attributes.items() if pair[1]):
            if learned is None or name in learned:
                self.values[name, value] += 1
            else:
                self.unlearned[name] += 1
        self.entity_lengths.update(end - start for start, end in extents)
        self.depths.update(find_depths(spans))
        self.discontinuous += sum(bool(span.gaps) for span in spans)
        self.nested += _count_overlapping(extents, len(words))

        windows = limits.cut_windows([word.text for word in words])
        starts = [window.start for window in windows]
        counts = _count_in_each(starts, extents)
        pairs = zip(windows, counts, strict=True)
        self.crowded_windows += sum(count > limits.query_count(len(w)) for w, count in pairs)
        if words and reference.has_annotation("SENT_START"):
            firsts = {bisect_left(places, sentence.start_char) for sentence in reference.sents}
            counts = _count_in_each(sorted(firsts - {len(words)}), extents)
        self.sentence_entities.update(counts)

        edges = {edge for t in example.predicted for edge in (t.idx, t.idx + len(t))}
        lost = [s.text_in(reference.text) for s in spans if not {*chain(*s.fragments)} <= edges]
        self.inexpressible += lost


def _count_in_each(starts: Sequence[int], extents: Sequence[tuple[int, int]]) -> list[int]:
    counts = Counter(bisect_right(starts, start) - 1 for start, _ in extents)
    return [counts[place] for place in range(len(starts))]


def _count_overlapping(extents: Sequence[tuple[int, int]], size: int) -> int:
    steps = [0] * (size + 1)
    for start, end in extents:
        steps[start] += 1
        steps[end] -= 1
    shared_before = list(accumulate((cover > 1 for cover in accumulate(steps)), initial=0))
    return sum(shared_before[end] > shared_before[start] for start, end in extents)
