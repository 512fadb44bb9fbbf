"""Which of the gold's attributes are classes, and so can be learned."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from .mentions import Mention

Value = str | bool

NOT_A_CLASS = "an attribute that holds identifiers or free text"
_FEW_VALUES, _MOST_VALUES, _MOST_CHARACTERS = 3, 50, 60
_NAMES_NO_CLASS = re.compile(
    r"(^|[\W_])(id|cui|identifier|normali[sz]ation|note|comment|ur[il])s?$", re.IGNORECASE
)


def read_value(given: object) -> Value:
    """False for none. Some formats spell a flag as text."""
    parts = given if isinstance(given, list) else [] if given is None else [given]
    # Several values at once are one class.
    text = "+".join(sorted(str(part).strip() for part in parts))
    return {"true": True, "false": False, "": False}.get(text.lower(), text)


def keep_attributes(found: Iterable[Mention], is_kept: Callable[[str], bool]) -> list[Mention]:
    return [
        replace(m, attributes={name: v for name, v in m.attributes.items() if is_kept(name)})
        if m.attributes
        else m
        for m in found
    ]


class AttributeUse:
    """How often each attribute has each value, and on which labels."""

    def __init__(self, found: Iterable[Mention] = ()):
        self.counts: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        self.labels: defaultdict[str, set[str]] = defaultdict(set)
        self.add(found)

    def add(self, found: Iterable[Mention]) -> None:
        for mention in found:
            for name, value in mention.attributes.items():
                if value:
                    self.counts[name][value] += 1
                    self.labels[name].add(mention.label)

    def classes(self, known: Collection[str] = ()) -> set[str]:
        """Those that a pipeline has learned are classes, however seldom they are used here."""
        return {name for name, each in self.counts.items() if name in known or is_class(name, each)}


def is_class(name: str, counts: Mapping[Value, int]) -> bool:
    """A class's values are few and short, and most of its uses repeat one or are one plain word.

    A pipeline saves the values that it learns, so a note must not pass for one.
    """
    texts = {value: count for value, count in counts.items() if isinstance(value, str)}
    once = [value for value, count in texts.items() if count == 1]
    is_small = len(once) <= _FEW_VALUES and all(value.isalpha() for value in once)
    return not texts or (
        len(texts) <= _MOST_VALUES
        and max(map(len, texts)) <= _MOST_CHARACTERS
        and (is_small or 2 * len(once) <= sum(counts.values()))
        and not _NAMES_NO_CLASS.search(name)
    )
