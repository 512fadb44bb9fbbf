"""Decide which gold attributes are categorical ("classes"), and so can be learned."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Self, TypeVar

from .mentions import Mention

Value = str | bool
AnyMention = TypeVar("AnyMention", bound=Mention)

MOST_VALUES = 50
_FEW_VALUES, _MOST_CHARACTERS, _MOST_WORDS = 3, 60, 5
_ID_OR_NOTE_NAME = re.compile(
    r"(^|[\W_])(id|cui|identifier|normali[sz]ation|note|comment|ur[il]|mrn|name|date|dob"
    r"|(patient|author|annotator|user)(id|name|note)?|(record|subject|doc)id)s?$"
)
_NUMBER_OR_ADDRESS = re.compile(r"\d(\W?\d){2}|@|://")
# An attribute describes whole documents if chance predicts mixed values in at least _FEWEST_MIXED
# documents, but at most _MISTAKE_SHARE of that number have them (annotation mistakes).
_FEWEST_MIXED, _MISTAKE_SHARE = 3, 0.1


def read_value(given: object) -> Value:
    """Normalize a value: False if it is missing, and a bool for the strings "true" and "false"."""
    parts = given if isinstance(given, list) else [] if given is None else [given]
    # Multiple values are joined into a single class.
    text = "+".join(sorted(str(part).strip() for part in parts))
    return {"true": True, "false": False, "": False}.get(text.lower(), text)


def read_attributes(given: Mapping[str, object]) -> dict[str, Value]:
    return {name: value for name, each in given.items() if (value := read_value(each))}


def keep_attributes(
    found: Iterable[AnyMention], is_kept: Callable[[str], bool]
) -> list[AnyMention]:
    return [
        replace(m, attributes={name: v for name, v in m.attributes.items() if is_kept(name)})
        if m.attributes
        else m
        for m in found
    ]


class AttributeUse:
    """How often each attribute has each value, on which labels, and in which documents."""

    def __init__(self, found: Iterable[Mention] = ()):
        self.counts: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        self.labels: defaultdict[str, set[str]] = defaultdict(set)
        self.chosen: set[str] = set()  # attributes that `Coverage.learned` says to learn
        self._refused: set[str] = set()
        # By attribute: the label counts and value counts of each document that uses it.
        self._documents: defaultdict[str, list[tuple[Counter[str], Counter[Value]]]]
        self._documents = defaultdict(list)
        self.add(found)

    @classmethod
    def of(cls, documents: Iterable[tuple[Iterable[Mention], Collection[str] | None]]) -> Self:
        """Build from one pair of arguments to `add` per document."""
        use = cls()
        for found, learned in documents:
            use.add(found, learned)
        return use

    def add(self, found: Iterable[Mention], learned: Collection[str] | None = None) -> None:
        """One document's mentions, and its `Coverage.learned`."""
        labels: Counter[str] = Counter()
        values: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        for mention in found:
            labels[mention.label] += 1
            for name, value in mention.attributes.items():
                if value:
                    values[name][value] += 1
                    self.labels[name].add(mention.label)
        for name, counts in values.items():
            self.counts[name].update(counts)
            self._documents[name].append((labels, counts))
            if learned is not None:
                (self.chosen if name in learned else self._refused).add(name)

    def classes(self, known: Collection[str] = ()) -> set[str]:
        """The attributes to learn. Any in `known` (already learned) is kept, however rare here."""
        return {name for name in self.counts if name in known or not self.why_unlearned(name)}

    def why_unlearned(self, name: str) -> str | None:
        """Why the attribute is not learned, or None if it is.

        Doubtful ones are refused: their values may be private, and would be saved in the pipeline.
        """
        if len(self.counts[name]) > MOST_VALUES:
            return f"an attribute with over {MOST_VALUES} values"
        if name in self.chosen:
            return None
        refused = "was passed over before" if name in self._refused else None
        doubt = self._find_doubt(name) or refused
        return f"an attribute that {doubt}, unless --attributes names it" if doubt else None

    def _find_doubt(self, name: str) -> str | None:
        counts = self.counts[name]
        if not (texts := [value for value in counts if isinstance(value, str)]):
            return None
        once = [value for value in texts if counts[value] == 1]
        is_small = len(once) <= _FEW_VALUES and all(value.isalpha() for value in once)
        doubts = {
            "is named like an identifier or a note": _ID_OR_NOTE_NAME.search(
                re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
            ),
            "holds free text": any(
                len(text) > _MOST_CHARACTERS or len(text.split()) > _MOST_WORDS for text in texts
            ),
            "holds numbers or addresses": any(map(_NUMBER_OR_ADDRESS.search, texts)),
            "seems to hold names": 2 * sum(map(_is_like_a_name, texts)) > len(texts),
            "seldom repeats a value": not is_small and 2 * len(once) > counts.total(),
            "describes whole documents": self._is_constant_in_documents(name),
        }
        return next((doubt for doubt, holds in doubts.items() if holds), None)

    def _is_constant_in_documents(self, name: str) -> bool:
        """Whether values vary between documents, but much less than chance predicts within one."""
        shares = [count / self.counts[name].total() for count in self.counts[name].values()]
        expected, mixed = 0.0, 0
        for labels, values in self._documents[name]:
            carriers = sum(labels[label] for label in self.labels[name])
            expected += 1 - sum(share**carriers for share in shares)
            mixed += max(values.values()) < carriers
        return expected >= _FEWEST_MIXED and mixed <= _MISTAKE_SHARE * expected


def _is_like_a_name(value: str) -> bool:
    """Whether it looks like a person's name: "Ana Ruiz", "RUIZ, A." or "Dr. van Dam"."""
    return sum(word[0].isupper() for word in value.replace(",", " ").split()) > 1
