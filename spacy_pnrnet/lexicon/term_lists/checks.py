"""Checks that a term list, though readable, is what the user meant."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from spacy.tokens import Doc

from ...data.annotations.label_choice import read_label_rules, require_distinct_labels
from ...data.annotations.span_groups import mentions
from ...errors import InputError
from ..matching import TermMatcher

_FEWEST_WORDS, _MOST_WORDS = 500, 100_000
# "Almost nothing" is under one match per this many words, or per this many gold mentions.
_WORDS_A_MATCH, _MENTIONS_A_MATCH = 5000, 50
_SHOWN = 5


def check_terms(
    matcher: TermMatcher,
    gold_labels: Mapping[str, int],
    sample: Iterable[Doc],
    *,
    named: Collection[str] = (),
    chosen: Sequence[str] | None = None,
    spans_key: str = "sc",
) -> None:
    """Raise an error for a label that the gold lacks, or for terms that match almost nothing.

    matcher: The terms, after `--labels` has renamed their labels.
    gold_labels: Each label's count in the gold. Empty if there is no gold.
    sample: Gold or unlabelled Docs, of which the first 100,000 words are read.
    named: The labels given as LABEL=FILE: `named_labels(lists)`.
    chosen: The entries of `--labels`, each NAME or OLD=NEW.
    """
    listed = Counter(term.label for term in matcher.terms)
    require_distinct_labels(listed + Counter(gold_labels), chosen)
    rules = read_label_rules(chosen)
    wanted = {*gold_labels, *named, *(rule.new for rule in rules)}
    if gold_labels and (new := [label for label, _ in listed.most_common() if label not in wanted]):
        usual = max(gold_labels, key=gold_labels.__getitem__)
        raise InputError(
            f"The gold lacks {len(new):,} of the term list's labels: "
            f"{_describe(matcher, new)}. The gold has {', '.join(sorted(gold_labels))}. To give a "
            f"list one of those, pass --terms {usual}=FILE or --labels {new[0]}={usual}. To learn "
            f"a new label, name it: --terms {new[0]}=FILE or --labels {new[0]}={new[0]}. If a "
            "column was misread, pass --term-columns."
        )
    kept = {rule.old for rule in rules if rule.renames and rule.old == rule.new}
    _require_matches(matcher, sample, kept, spans_key)


def _require_matches(
    matcher: TermMatcher, sample: Iterable[Doc], kept: Collection[str], spans_key: str
) -> None:
    matches: Counter[str] = Counter()
    gold: Counter[str] = Counter()
    words = 0
    for doc in sample:
        hits = matcher.hits(doc, matcher.folding.cut(doc.text))
        found = {(hit.start, hit.end, matcher.terms[hit.number].label) for hit in hits}
        matches.update(label for _, _, label in found)
        gold.update(mention.label for mention in mentions(doc, spans_key))
        if (words := words + len(doc)) >= _MOST_WORDS:
            break
    if words >= _FEWEST_WORDS and matches.total() * _WORDS_A_MATCH < words:
        idle = [] if matcher.labels.intersection(kept) else sorted(matcher.labels)
    else:
        rare = (x for x in matcher.labels if (matches[x] + 1) * _MENTIONS_A_MATCH <= gold[x])
        idle = sorted(label for label in rare if label not in kept)
    if idle:
        raise InputError(
            f"The term list matches almost nothing, {sum(matches[x] for x in idle):,} times in "
            f"{words:,} words, for {_describe(matcher, idle)}. If a column was misread, pass "
            "--term-columns, and if the letters were, --encoding. To use the list as it is, pass "
            f"--labels {','.join(f'{label}={label}' for label in idle[:_SHOWN])}."
        )


def _describe(matcher: TermMatcher, labels: Sequence[str]) -> str:
    examples = {term.label: term.pattern for term in reversed(matcher.terms)}
    shown = ", ".join(f"{label} (such as {examples[label]!r:.60})" for label in labels[:_SHOWN])
    return f"{shown} and more" if labels[_SHOWN:] else shown
