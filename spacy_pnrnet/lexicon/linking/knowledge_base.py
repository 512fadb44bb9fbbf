"""The ids to link to, with their names from a terminology and from the gold annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple, Self

from ..matching import Term


class Name(NamedTuple):
    text: str
    kb_id: str
    label: str  # or "", for a name that suits any


class KnowledgeBase:
    """Immutable, so threads may share it.

    terms: A terminology. Terms with no id, and token patterns, are left out.
    gold: For each string, id and label, the number of annotated documents that have it.
    """

    def __init__(self, terms: Iterable[Term] = (), gold: Mapping[Name, int] | None = None):
        listed: dict[Name, None] = {}
        stated: dict[str, str] = {}
        self.main_ids: dict[str, str] = {}  # by the other ids that a concept has had
        for label, pattern, kb_id, name, alt_ids, _ in terms:
            if kb_id and alt_ids:
                self.main_ids.update(dict.fromkeys(alt_ids, kb_id))
            if kb_id and name:
                stated.setdefault(kb_id, name)
                listed[Name(name, kb_id, label or "")] = None
            if kb_id and isinstance(pattern, str):
                listed[Name(pattern, kb_id, label or "")] = None
        self._fill(list(listed), stated, gold or {})

    def _fill(self, listed: list[Name], stated: dict[str, str], gold: Mapping[Name, int]) -> None:
        self.listed, self.gold, self._stated = listed, Counter(gold), stated
        self._preferred = {name.kb_id: name.text for name, _ in reversed(self.gold.most_common())}
        self._preferred |= {name.kb_id: name.text for name in reversed(listed)} | stated
        self._labels: dict[str, set[str]] = {}
        for kb_id, label in {(name.kb_id, name.label) for name in listed}:
            self._labels.setdefault(kb_id, set()).add(label)
        # For each label, how many of the gold's ids are of each kind.
        self._kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for kb_id, label in {(name.kb_id, name.label) for name in self.gold}:
            self._kinds[label][self._kind(kb_id)] += 1

    def with_gold(self, gold: Mapping[Name, int]) -> Self:
        changed = copy(self)
        changed._fill(self.listed, self._stated, gold)
        return changed

    def __len__(self) -> int:
        """The number of ids."""
        return len(self._preferred)

    def __contains__(self, kb_id: str) -> bool:
        return kb_id in self._preferred

    @property
    def terms(self) -> list[Term]:
        alts = defaultdict(list)
        for alt_id, kb_id in self.main_ids.items():
            alts[kb_id].append(alt_id)
        named = ((n, self._stated.get(n.kb_id)) for n in self.listed)
        return [Term(n.label, n.text, n.kb_id, name, alts.get(n.kb_id, ())) for n, name in named]

    def is_listed(self, kb_id: str) -> bool:
        return kb_id in self._labels

    def name_of(self, kb_id: str) -> str | None:
        """The terminology's preferred name, or else its first, or else the gold's commonest."""
        return self._preferred.get(kb_id)

    def suits(self, kb_id: str, label: str) -> float:
        """How well an id suits a label, from 0 for never to 1.

        The terminology's labels decide, unless the gold gives this label to ids of the same kind.
        """
        listed, kinds = self._labels.get(kb_id, {""}), self._kinds.get(label)
        if label in listed:
            return 1.0
        if not kinds:
            return float("" in listed)
        seen = kinds[self._kind(kb_id)]
        return (seen + 0.5) / (max(kinds.values()) + 0.5) if seen or "" in listed else 0.0

    def _kind(self, kb_id: str) -> str:
        """The id's labels in the terminology, or else its prefix, such as "CL:" in "CL:0000653"."""
        labels = "|".join(sorted(self._labels.get(kb_id, set()) - {""}))
        return labels or kb_id[: kb_id.find(":") + 1]

    def to_dict(self) -> dict[str, Any]:
        gold = [[*name, count] for name, count in self.gold.items()]
        columns = [list(column) for column in zip(*self.listed, strict=True)]
        return {"listed": columns, "preferred": self._stated, "gold": gold, "main": self.main_ids}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        loaded, gold = cls(), {Name(*name): count for *name, count in saved["gold"]}
        listed = list(map(Name._make, zip(*saved["listed"], strict=True)))
        loaded._fill(listed, saved["preferred"], gold)
        loaded.main_ids = saved.get("main", {})
        return loaded
