"""Abbreviations that a text defines in brackets, after Schwartz and Hearst (2003)."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..data.annotations.mentions import Mention, Range

_SHORT = r"[^\W_][\w\-+'./]{1,9}"
_BRACKET = re.compile(r"[(\[]\s*([^()\[\]]{2,200})")
_SHORT_IN_BRACKETS = re.compile(rf"({_SHORT})\s*([)\];,])")
_SHORT_BEFORE = re.compile(rf"(?<![\w\-+'./])({_SHORT})\Z")
# A long form lies within one clause.
_CLAUSE_END = re.compile(r"(?s).*(?:[;:!?]\s|[^\W\d]{3}\.\s|\n\s*\n)")
_WORD, _OPENING = re.compile(r"[^\W_]+"), re.compile(r"(?<!\w)(?=(\w.))")
# Words that may precede a head noun: "unfractionated heparin" is a heparin. Short words are
# excluded, since most are prepositions, as in "duration of catatonia".
_MODIFIERS = re.compile(r"(?:\S{4,}\s+)*(?:\S{4,}\s*)")
_WORD_GOES_ON = re.compile(r"\w")
_LONGEST_SHORT_FORM, _LOOK_BACK = 10, 200


class Definition(NamedTuple):
    short: str
    start: int  # of the long form
    end: int
    short_start: int


def find_definitions(text: str) -> Iterator[Definition]:
    """Such as "heart failure (HF)" and "WHO (World Health Organization)", in order."""
    for bracket in _BRACKET.finditer(text):
        window = max(bracket.start() - _LOOK_BACK, 0)
        end = window + len(text[window : bracket.start()].rstrip())
        inside = bracket.start(1)
        # "(Smith, 1995)" and "(Oslo, Bergen)" define nothing, and "(HF, 12 patients)" does.
        if (short := _SHORT_IN_BRACKETS.match(text, inside)) and (
            short[2] in ")]" or not _is_name(short[1])
        ):
            clause = _CLAUSE_END.match(text, window, end)
            start = _find_start(text, clause.end() if clause else window, end, short[1])
            if start is not None:
                yield Definition(short[1], start, end, inside)
                continue
        short = _SHORT_BEFORE.search(text, max(end - _LONGEST_SHORT_FORM, 0), end)
        if short and not _is_name(short[1]) and text.startswith((")", "]"), bracket.end()):
            end = inside + len(re.split(r"[;,]\s", bracket[1])[0].rstrip())
            if _find_start(text, inside, end, short[1]) == inside:
                yield Definition(short[1], inside, end, short.start())


def _is_name(word: str) -> bool:
    return word.isalpha() and word.istitle()


def _find_start(text: str, earliest: int, end: int, short: str) -> int | None:
    """Where the long form starts: the nearest fit, or one whose initials cover the capitals."""
    capitals = sum(map(str.isupper, short))
    letters = sum(map(str.isalnum, short))
    nearest = None
    for word in reversed(list(_WORD.finditer(text, earliest, end))) if capitals else ():
        long = text[word.start() : end]
        if (words := len(long.split())) > min(letters + 5, 2 * letters):
            break
        initials = _count_initials(long, short)
        # "Dox" may stand for one word. For several, a name such as "Oslo" must be all initials.
        if not initials or (_is_name(short) and words > 1 and initials < letters):
            continue
        if initials >= capitals and (nearest is None or initials == words):
            return word.start()
        nearest = word.start() if nearest is None else nearest
    return nearest


def _count_initials(long: str, short: str) -> int:
    """How many letters of `short` can be initials in `long`. 0 unless it has all, in order."""
    long, letters = long.lower(), [letter for letter in short.lower() if letter.isalnum()]
    if len(long) <= len(short) or long[0] != letters[0]:
        return 0
    best = [0, 1] + [0] * len(letters)  # indexed by the number of letters matched
    for place in range(1, len(long)):
        is_initial = not long[place - 1].isalnum()
        for placed in range(len(letters) - 1, 0, -1):
            if best[placed] and long[place] == letters[placed]:
                best[placed + 1] = max(best[placed + 1], best[placed] + is_initial)
    return best[len(letters)]


def follow_definitions(text: str, found: Sequence[Mention]) -> list[Mention]:
    """If a long form is a mention, give its label and id to every use of its abbreviation.

    Other mentions are unchanged.
    """
    definitions = list(find_definitions(text))
    whole: defaultdict[int, list[Mention]] = defaultdict(list)  # mentions with no gap, by end
    spelled: defaultdict[str, list[Mention]] = defaultdict(list)
    for mention in found if definitions else ():
        if not mention.gaps:
            whole[mention.end].append(mention)
            spelled[mention.text_in(text)].append(mention)
    meanings: defaultdict[str, list[tuple[Definition, list[Mention]]]] = defaultdict(list)
    for definition in definitions:
        ending = whole[definition.end]
        if longs := _long_forms(text, definition, ending) or _heads(
            text, definition, ending, spelled[definition.short]
        ):
            meanings[definition.short].append((definition, longs))
    if not meanings:
        return list(found)
    for short, own in list(meanings.items()):
        if short.removesuffix("s")[-1].isupper() and len(short.removesuffix("s")) > 1:
            meanings.setdefault(short[:-1] if short[-1] == "s" else f"{short}s", own)
    replaced: dict[tuple[Range, ...], list[Mention]] = {}
    for start, end in _find_short_forms(text, set(meanings)):
        own = meanings[text[start:end]]
        latest = bisect_right(own, start, key=lambda meaning: meaning[0].short_start) - 1
        definition, longs = own[max(latest, 0)]
        present = {m.label: m for m in whole[end] if m.start == start}
        is_defining = start == definition.short_start
        replaced[((start, end),)] = [
            _stand_for(long, present.get(long.label), start, end, is_defining) for long in longs
        ]
    kept = [mention for mention in found if mention.fragments not in replaced]
    return kept + [mention for own in replaced.values() for mention in own]


def _long_forms(text: str, definition: Definition, ending: Sequence[Mention]) -> list[Mention]:
    """The mentions that cover the long form, or else the nearest that spell the abbreviation."""
    short, start, end, _ = definition
    words = len(text[start:end].split())

    def fits(mention: Mention) -> bool:
        own = text[mention.start : end]
        if mention.start <= start and len(own.split()) == words:  # "5-fluorouracil (FU)"
            return True
        # A longer mention needs more initials: "injection of isoproterenol (ISO)" names the drug.
        least = _count_initials(text[start:end], short) if mention.start < start else 0
        return len(own) <= _LOOK_BACK and _count_initials(own, short) > least

    return _nearest(list(filter(fits, ending)), start)


def _heads(
    text: str, definition: Definition, ending: Sequence[Mention], shorts: Sequence[Mention]
) -> list[Mention]:
    """Mentions that are the long form's head noun. Lower case only: "Bank Austria" is no country.

    A head is weak evidence, so it overrides only lower-scoring labels on the short form.
    """
    heads = [
        head
        for head in ending
        if text[head.start].islower()
        and _MODIFIERS.fullmatch(text, definition.start, head.start)
        and all(m.label == head.label or (m.score or 1) < (head.score or 1) for m in shorts)
    ]
    return _nearest(heads, definition.start)


def _nearest(found: Sequence[Mention], start: int) -> list[Mention]:
    nearest = min((m.start for m in found), key=lambda at: abs(at - start), default=None)
    return [mention for mention in found if mention.start == nearest]


def _find_short_forms(text: str, shorts: set[str]) -> Iterator[Range]:
    """Whole-word occurrences of the short forms, taking the longest at each position."""
    openings, reached = {short[:2] for short in shorts}, 0
    for opening in _OPENING.finditer(text):
        if opening[1] in openings and (start := opening.start()) >= reached:
            for end in range(min(start + _LONGEST_SHORT_FORM, len(text)), start + 1, -1):
                if text[start:end] in shorts and not _WORD_GOES_ON.match(text, end):
                    yield start, (reached := end)
                    break


def _stand_for(
    long: Mention, present: Mention | None, start: int, end: int, is_defining: bool
) -> Mention:
    """The id goes to every occurrence, but attributes such as negation only to the defining one."""
    attributes = long.attributes if is_defining else {}
    short = present or Mention.at(start, end, long.label, attributes=attributes, score=long.score)
    if long.kb_id is None:
        return short
    return replace(short, kb_id=long.kb_id, kb_name=long.kb_name, kb_score=long.kb_score)
