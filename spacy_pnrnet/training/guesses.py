"""From a machine's scored mentions to a Doc that can be trained on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from ..annotations.coverage import Coverage
from ..annotations.mentions import Mention, reading_order
from ..annotations.span_groups import dropped_mentions, get_coverage, mentions, set_mentions
from ..lexicon.abbreviations import follow_definitions

LOWEST_SCORE = 0.05
UNANNOTATED = Coverage(labels=frozenset())
# Whatever the expected count, the score that counts as an even chance stays between these.
_EVEN_SCORES = (0.1, 0.7)


def _score(mention: Mention) -> float:
    return 1.0 if mention.score is None else mention.score


def _holds(outer: Mention, inner: Mention) -> bool:
    is_around = outer.start <= inner.start and inner.end <= outer.end
    return is_around and outer.fragments != inner.fragments


def coverage_of(doc: Doc, key: str) -> Coverage:
    return get_coverage(doc, key) if key in doc.spans else UNANNOTATED


def add_guesses(
    doc: Doc, key: str, guesses: Iterable[Mention], labels: Collection[str], *, listed: bool = False
) -> None:
    """Fill what the Doc's gold leaves open of `labels`. Its own marks and rejections stand.

    With `listed`, the guesses are only some of those labels' mentions.
    """
    coverage, guesses = coverage_of(doc, key), list(guesses)
    # On the gold's own mentions, they fill the attributes that nobody annotated.
    guessed = {guess.key: guess.attributes for guess in guesses}
    given = []
    for mention in mentions(doc, key):
        pairs = guessed.get(mention.key, {}).items()
        more = {name: value for name, value in pairs if not coverage.has_attribute(name)}
        given.append(replace(mention, attributes={**more, **mention.attributes}))
    given = [replace(m, score=None) if coverage.is_annotated(m.label) else m for m in given]
    filled = {label for label in labels if not coverage.is_complete(label)}
    if listed:
        coverage = replace(coverage, listed=coverage.listed | filled)
    else:
        coverage = replace(
            coverage, taught=coverage.taught | filled, listed=coverage.listed - filled
        )
    wrong = {mention.key for mention in coverage.rejected}
    added = [
        guess
        for guess in guesses
        if guess.label in filled
        and guess.key not in wrong
        and doc.char_span(guess.start, guess.end) is not None
        and all(_holds(m, guess) or _holds(guess, m) for m in given if m.overlaps(guess))
    ]
    everything = sorted([*given, *added], key=reading_order)
    set_mentions(doc, everything, key, dropped=dropped_mentions(doc, key), coverage=coverage)


def pool(text: str, guesses: Sequence[Mention]) -> list[Mention]:
    """A string seldom changes its meaning within a text, so its guesses share their evidence."""
    strings = [guess.text_in(text).lower() for guess in guesses]
    places, totals = defaultdict(set), defaultdict[tuple[str, str], float](float)
    for guess, string in zip(guesses, strings, strict=True):
        places[string].add(guess.fragments)
        totals[string, guess.label] += _score(guess)
    pooled = [
        replace(
            guess, score=(_score(guess) + totals[string, guess.label] / len(places[string])) / 2
        )
        for guess, string in zip(guesses, strings, strict=True)
    ]
    return follow_definitions(text, pooled)


def add_matches(guesses: Sequence[Mention], matches: Sequence[Mention]) -> list[Mention]:
    """A match is believed, unless it is only a part of what the pipeline is surer of."""
    scores = {guess.key: _score(guess) for guess in guesses}
    sure = [guess for guess in guesses if _score(guess) > 0.5]
    unseen = [match for match in matches if scores.get(match.key, 0) <= 0.5]
    overruled = {m.key for m in unseen if any(_holds(guess, m) for guess in sure)}
    forced = [match for match in unseen if match.key not in overruled]

    def is_rival(guess: Mention, match: Mention) -> bool:
        is_alike = guess.label == match.label or guess.fragments == match.fragments
        return guess.overlaps(match) and is_alike

    kept = {g.key: g for g in guesses if not any(is_rival(g, match) for match in forced)}
    return [*(kept | {m.key: m for m in matches if m.key not in overruled}).values()]


def find_even_score(guesses: Iterable[Mention], expected: float) -> float:
    """The score that as many guesses reach as there should be mentions.

    A pipeline finds too few in text that is new to it, and would teach itself to find fewer still.
    """
    scores = sorted(map(_score, guesses), reverse=True)
    low, high = _EVEN_SCORES
    return min(max(scores[round(expected)] if round(expected) < len(scores) else 0, low), high)


def sharpen(guesses: Iterable[Mention], evens: Mapping[str, float]) -> list[Mention]:
    """Move the odds so that each label's score in `evens` is an even chance, and square them."""
    sharpened = []
    for guess in guesses:
        even = evens.get(guess.label, 0.5)
        right, wrong = (_score(guess) / even) ** 2, ((1 - _score(guess)) / (1 - even)) ** 2
        if (score := right / (right + wrong)) >= LOWEST_SCORE:
            sharpened.append(replace(guess, score=score))
    return sharpened
