"""Finds likely annotation errors, from a pipeline's predictions and inconsistencies in the gold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc

from ..data.annotations.mentions import Mention
from ..data.corpus.loading import Data, name_of
from ..data.records.options import Options
from ..data.records.record import Record
from ..pipeline.loading import choose_spans_key, find_pnrnet, seen_by
from ..util.files import require_apart, write_text
from .pages import render_doubts
from .scoring import (
    Model,
    describe_record,
    input_paths,
    load_gold,
    name_model,
    open_model,
    tag_records,
)
from .threshold import lowered_threshold

_LOWEST_SCORE = 0.02
_CONTEXT_CHARACTERS = 60
UNMARKED = "unmarked"
# Weaker evidence: annotators disagree on boundaries, and pipelines miss many correct mentions.
_BOUNDARY_WEIGHT, _UNFOUND_WEIGHT = 0.6, 0.3
# The weight of the pipeline's evidence; the rest goes to consistency within the gold. It is lower
# on training texts, whose annotation errors the pipeline has memorised.
_PIPELINE_SHARE, _TRAINED_ON_SHARE = 2 / 3, 1 / 3


@dataclass(frozen=True)
class Doubt:
    """`gold` is None for a missing mention, and `suggested` for one that should go."""

    score: float  # from 0 to 1, for ranking
    kind: str
    record: Record
    gold: Mention | None
    suggested: Mention | None
    elsewhere: Counter[str]  # how the same string is labelled, or linked, in its other places

    @property
    def mention(self) -> Mention:
        return self.gold or self.suggested  # type: ignore[return-value]

    @property
    def place(self) -> str:
        return describe_record(self.record)

    @property
    def context(self) -> tuple[str, str, str]:
        """The text before the mention, its own, and that after it."""
        text, start, end = self.record.text, self.mention.start, self.mention.end
        before = text[max(0, start - _CONTEXT_CHARACTERS) : start]
        return before, self.mention.text_in(text), text[end : end + _CONTEXT_CHARACTERS]

    @property
    def advice(self) -> str:
        old, new = self.gold and self.gold.label, self.suggested
        if new is None:
            advice = f"{old} may be no mention"
        elif self.kind == "id":
            advice = f"{self.mention.kb_id} may be {new.kb_id}"
        elif self.kind == "boundary":
            advice = f"{old} may be {new.text!r}"
        else:
            advice = f"{old} may be {new.label}" if old else f"{new.label} may be missing"
        counts = ", ".join(f"{label} {n:,}" for label, n in self.elsewhere.most_common())
        return advice + (f" (elsewhere: {counts})" if counts else "")


def find_doubts(
    model: Model,
    data: Data,
    *,
    count: int = 100,
    html: Path | None = None,
    spans_key: str | None = None,
    gpu_id: int = -1,
    **reading: Any,
) -> list[Doubt]:
    require_apart([html], input_paths(model, data))
    nlp = open_model(model, gpu_id)
    pipe = find_pnrnet(nlp, spans_key := choose_spans_key(nlp, spans_key))
    records, _ = load_gold(data, replace(Options.of(**reading), spans_key=spans_key))
    with lowered_threshold(pipe, _LOWEST_SCORE):
        tagged = list(tag_records(nlp, records, spans_key))
    usage = _count_usage(tagged, PhraseMatcher(nlp.vocab, "LOWER"))
    seen = seen_by(nlp)
    doubts = list(_find_second_ids(records))
    for record, _, found in tagged:
        share = _TRAINED_ON_SHARE if record.text in seen else _PIPELINE_SHARE
        doubts += _judge(record, found, usage, share)
    ranked = sorted(doubts, key=lambda doubt: -doubt.score)[:count]
    if html is not None:
        title = f"What {name_model(model)} doubts in {name_of(data)}"
        write_text(html, render_doubts(title, ranked))
    return ranked


def _string(mention: Mention, text: str) -> str:
    return " ".join(mention.text_in(text).lower().split())


def _find_second_ids(records: Sequence[Record]) -> Iterator[Doubt]:
    """Where one string and label has several ids, flag the first use of each rarer id."""
    uses: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    firsts: dict[tuple[tuple[str, str], str], tuple[Record, Mention]] = {}
    for record in records:
        for span in record.spans:
            if span.kb_id:
                name = _string(span, record.text), span.label
                uses[name][span.kb_id] += 1
                firsts.setdefault((name, span.kb_id), (record, span))
    for (name, kb_id), (record, mention) in firsts.items():
        ((usual, count),) = uses[name].most_common(1)
        if kb_id != usual:
            elsewhere = uses[name] - Counter([kb_id])
            score, suggested = (count + 1) / (elsewhere.total() + 2), replace(mention, kb_id=usual)
            yield Doubt(score, "id", record, mention, suggested, elsewhere)


def _count_usage(
    tagged: Sequence[tuple[Record, Doc, list[Mention]]], matcher: PhraseMatcher
) -> dict[str, Counter[str]]:
    """For each string that is gold somewhere, how often it has each label, or none."""
    usage: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record, doc, _ in tagged:
        for mention in record.spans:
            string = _string(mention, record.text)
            span = None if mention.gaps else doc.char_span(mention.start, mention.end)
            if span is not None and string not in usage:
                matcher.add(string, [Doc(doc.vocab, words=[token.text for token in span])])
            usage[string][mention.label] += 1
    for record, doc, _ in tagged:
        marked = {(mention.start, mention.end) for mention in record.spans}
        for span in matcher(doc, as_spans=True) if len(matcher) else ():
            labels = usage[span.label_].keys() - {UNMARKED}
            if any(map(record.coverage.is_complete, labels)):
                usage[span.label_][UNMARKED] += (span.start_char, span.end_char) not in marked
    return usage


def _judge(
    record: Record, found: list[Mention], usage: dict[str, Counter[str]], share: float
) -> Iterator[Doubt]:
    text, gold = record.text, record.spans
    found = record.coverage.annotated(found)
    labels = {label for counts in usage.values() for label in counts}
    scores = {m.key: 1.0 if m.score is None else m.score for m in found if m.label in labels}
    keys = {mention.key for mention in gold}
    extra = [m for m in found if m.key in scores and m.key not in keys]

    def doubt(kind: str, belief: float, old: Mention | None, new: Mention | None) -> Doubt:
        about: Any = old or new
        own = Counter([old.label if old else UNMARKED])
        elsewhere = usage.get(_string(about, text), Counter()) - own
        wanted = new.label if new else UNMARKED
        # The smoothed share of the string's other occurrences that agree with the change.
        support = 0.5 if kind == "boundary" else (elsewhere[wanted] + 1) / (elsewhere.total() + 2)
        return Doubt(share * belief + (1 - share) * support, kind, record, old, new, elsewhere)

    explained = set()
    for mention in gold:
        disbelief = 1 - scores.get(mention.key, 0)
        choices = []
        for other in _rivals(mention, extra):
            is_relabelled = other.fragments == mention.fragments
            weight = 1 if is_relabelled else _BOUNDARY_WEIGHT
            belief = weight * scores[other.key] * disbelief
            choices.append(doubt("label" if is_relabelled else "boundary", belief, mention, other))
            if is_relabelled or disbelief > 0.5:
                explained.add(other.key)
        if disbelief > 0.5 and not mention.gaps:
            choices.append(doubt("no mention", _UNFOUND_WEIGHT * disbelief, mention, None))
        counts = usage[_string(mention, text)]
        usual = max(counts.keys() - {UNMARKED}, key=lambda label: (counts[label], label))
        if usual != mention.label and (mention.fragments, usual) not in keys:
            choices.append(doubt("label", 0, mention, Mention(mention.fragments, usual)))
        if choices:
            yield max(choices, key=lambda choice: choice.score)
    yield from (doubt("missing", scores[m.key], None, m) for m in extra if m.key not in explained)


def _rivals(mention: Mention, extra: Iterable[Mention]) -> Iterator[Mention]:
    """Predictions with the mention's offsets, or that overlap it and have its label."""
    for other in extra:
        is_alike = other.fragments == mention.fragments or other.label == mention.label
        if is_alike and other.overlaps(mention):
            yield other


def format_doubts(doubts: Sequence[Doubt]) -> str:
    lines = []
    for rank, doubt in enumerate(doubts, start=1):
        before, covered, after = (" ".join(f".{part}.".split())[1:-1] for part in doubt.context)
        line = f"{rank}. {doubt.place}, at {doubt.mention.start}: {doubt.advice}\n"
        line += f"   {before}[{covered}]{after}"
        # Control characters in a text must not reach the terminal.
        lines.append("".join(c if c.isprintable() or c == "\n" else " " for c in line))
    return "\n".join(lines) or "Nothing is in doubt."
