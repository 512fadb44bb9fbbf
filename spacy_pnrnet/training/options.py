"""What the user asked of a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version
from spacy.cli._util import parse_config_overrides
from spacy.language import Language

from ..errors import InputError, require_at_least
from ..lexicon.term_lists.reading import list_paths
from ..pipeline.device import Device, choose_device
from .weak.unlabelled import Texts

Lists = str | Path | Sequence[str | Path]
_RECIPE = "recipe."


@dataclass(frozen=True, kw_only=True)
class Choices:
    """`train` describes each. None leaves a choice to the data and the config."""

    config: str | Path | None = None
    encoder: str | Path | None = None
    vectors: str | Path | None = None
    tagger: str | Path | None = None
    base: str | Path | None = None
    epochs: int | None = None
    seed: int = 0
    version: str | None = None
    overrides: Mapping[str, Any] | None = None
    terms: Lists | None = None
    term_columns: str | None = None
    keep_terms: bool = False
    link: bool = False
    kb: Lists | None = None
    unlabelled: Texts | None = None
    teacher: Language | str | Path | None = None
    minutes: float | None = None
    min_recall: float | None = None
    device: Device = field(default_factory=choose_device)

    def __post_init__(self) -> None:
        require_at_least(1, epochs=1 if self.epochs is None else self.epochs)
        if self.keep_terms and not self.terms:
            raise InputError("--keep-terms needs a list to keep. Name it with --terms.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes must be above 0, not {self.minutes}.")
        if self.min_recall is not None and not 0 < self.min_recall <= 1:
            raise InputError(f"--min-recall is a share, such as 0.98, and not {self.min_recall}.")
        try:
            Version(self.version or "0")
        except InvalidVersion:
            raise InputError(f"pip cannot read {self.version!r} as a version.") from None

    @property
    def learns_from_text(self) -> bool:
        return any(each is not None for each in (self.terms, self.unlabelled, self.teacher))

    @property
    def links(self) -> bool:
        return self.link or bool(self.kb)

    def inputs(self) -> list[Path]:
        given = (self.base, self.config, self.encoder, self.vectors, self.unlabelled, self.teacher)
        paths = [Path(path) for path in given if isinstance(path, str | Path)]
        return paths + list_paths([*as_list(self.terms), *as_list(self.kb)])

    def settings(self, *, of_recipe: bool = False) -> dict[str, Any]:
        """The overrides for the config or for the recipe, with SPACY_CONFIG_OVERRIDES."""
        given = {**(self.overrides or {}), **parse_config_overrides([])}
        own = (name for name in given if name.startswith(_RECIPE) == of_recipe)
        return {name.removeprefix(_RECIPE): given[name] for name in own}


def as_list(lists: Lists | None) -> list[str | Path]:
    return [lists] if isinstance(lists, str | Path) else list(lists or ())
