"""From a machine's scored mentions to a Doc that can be trained on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from ...data.annotations.coverage import Coverage
from ...data.annotations.mentions import Mention, reading_order
from ...data.annotations.span_groups import dropped_mentions, get_coverage, mentions, set_mentions
from ...lexicon.abbreviations import follow_definitions
from ...lexicon.matching import lacks_stop

LOWEST_SCORE = 0.05
UNANNOTATED = Coverage(labels=frozenset())
# The limits of `find_even_score`.
_EVEN_SCORES = (0.1, 0.7)


def _score(mention: Mention) -> float:
    return 1.0 if mention.score is None else mention.score


def _holds(outer: Mention, inner: Mention) -> bool:
    is_around = outer.start <= inner.start and inner.end <= outer.end
    return is_around and outer.fragments != inner.fragments


def coverage_of(doc: Doc, key: str) -> Coverage:
    return get_coverage(doc, key) if key in doc.spans else UNANNOTATED


def add_pseudo_labels(
    doc: Doc, key: str, found: Sequence[Mention], labels: Collection[str], *, listed: bool = False
) -> Doc:
    """A copy, with `found` added where the gold is incomplete. People's annotations stay.

    With `listed`, `found` is only some of the mentions of `labels`, as from a term list. Without,
    it is all of them, and replaces a term list's earlier matches.
    """
    coverage = coverage_of(doc, key)
    filled = {label for label in labels if not coverage.is_complete(label)}
    # On the gold's own mentions, a machine fills the attributes that nobody annotated.
    attributes = {mention.key: mention.attributes for mention in found}
    given = []
    for mention in mentions(doc, key):
        pairs = attributes.get(mention.key, {}).items()
        more = {name: value for name, value in pairs if not coverage.has_attribute(name)}
        if mention.score is None or mention.label not in filled:
            given.append(replace(mention, attributes={**more, **mention.attributes}))
    wrong = {mention.key for mention in coverage.rejected}
    added = [
        replace(new, score=_score(new))
        for new in (_with_stop(doc, mention) for mention in found)
        if new.label in filled
        and new.key not in wrong
        and doc.char_span(new.start, new.end) is not None
        and all(_holds(m, new) or _holds(new, m) for m in given if m.overlaps(new))
    ]
    if listed:
        coverage = replace(coverage, listed=coverage.listed | filled)
    else:
        taught = coverage.taught | filled
        coverage = replace(coverage, taught=taught, listed=coverage.listed - filled)
    return with_gold(doc, key, sorted([*given, *added], key=reading_order), coverage)


def _with_stop(doc: Doc, mention: Mention) -> Mention:
    """The network learns whole tokens, and spaCy's tokenizer keeps "hepatitis B." with its stop."""
    if not lacks_stop(doc, mention.start, mention.end):
        return mention
    *rest, (start, end) = mention.fragments
    return replace(mention, fragments=(*rest, (start, end + 1)))


def with_gold(doc: Doc, key: str, found: Iterable[Mention], coverage: Coverage) -> Doc:
    copy = doc.copy()
    set_mentions(copy, found, key, dropped=dropped_mentions(doc, key), coverage=coverage)
    return copy


def pool(text: str, found: Sequence[Mention]) -> list[Mention]:
    """Average each score with those of the same string, which seldom changes meaning in a text."""
    strings = [mention.text_in(text).lower() for mention in found]
    places, totals = defaultdict(set), defaultdict[tuple[str, str], float](float)
    for mention, string in zip(found, strings, strict=True):
        places[string].add(mention.fragments)
        totals[string, mention.label] += _score(mention)
    pooled = []
    for mention, string in zip(found, strings, strict=True):
        mean = totals[string, mention.label] / len(places[string])
        pooled.append(replace(mention, score=(_score(mention) + mean) / 2))
    return follow_definitions(text, pooled)


def add_matches(found: Sequence[Mention], matches: Sequence[Mention]) -> list[Mention]:
    """Add a term list's matches, except any inside a longer mention that scores over 0.5."""
    sure = {mention.key: mention for mention in found if _score(mention) > 0.5}
    believed = [m for m in matches if m.key in sure or not any(_holds(s, m) for s in sure.values())]
    forced = [match for match in believed if match.key not in sure]

    def is_rival(mention: Mention, match: Mention) -> bool:
        is_alike = mention.label == match.label or mention.fragments == match.fragments
        return mention.overlaps(match) and is_alike

    kept = [mention for mention in found if not any(is_rival(mention, m) for m in forced)]
    return list({mention.key: mention for mention in (*kept, *believed)}.values())


def find_even_score(found: Iterable[Mention], expected: float) -> float:
    """The threshold at which `expected` mentions are kept.

    A pipeline finds too few in new text, and would otherwise teach itself to find fewer still.
    """
    scores = sorted(map(_score, found), reverse=True)
    low, high = _EVEN_SCORES
    return min(max(scores[round(expected)] if round(expected) < len(scores) else 0, low), high)


def sharpen(found: Iterable[Mention], evens: Mapping[str, float]) -> list[Mention]:
    """Rescale so that each label's score in `evens` becomes 0.5, and square the odds."""
    sharpened = []
    for mention in found:
        even = evens.get(mention.label, 0.5)
        right, wrong = (_score(mention) / even) ** 2, ((1 - _score(mention)) / (1 - even)) ** 2
        if (score := right / (right + wrong)) >= LOWEST_SCORE:
            sharpened.append(replace(mention, score=score))
    return sharpened
