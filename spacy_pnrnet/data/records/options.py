"""The choices that a user makes about a conversion. docs/formats.md describes each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Self

from ...errors import InputError


class Misaligned(StrEnum):
    """What to do with a span whose edge falls inside a token."""

    WIDEN = "widen"
    SPLIT = "split"  # the gold Doc's token, so the span stays exact and a tokenizer can miss it
    DROP = "drop"
    FAIL = "fail"


class TokenizerKind(StrEnum):
    STANDARD = "standard"
    FINE = "fine"


class Unit(StrEnum):
    """What a file's offsets count. In those that end in "-lf", CRLF counts as one."""

    CODEPOINTS = "codepoints"
    UTF16 = "utf16"
    CODEPOINTS_LF = "codepoints-lf"
    UTF16_LF = "utf16-lf"
    GRAPHEMES = "graphemes"


class Empty(StrEnum):
    """What a text with no spans means, or one whose spans a pipeline wrote."""

    GOLD = "gold"
    UNANNOTATED = "unannotated"


class Sources(StrEnum):
    """What sources with different labels or attributes were annotated for."""

    OWN = "own"  # each for those that it uses
    ALL = "all"


@dataclass(frozen=True, kw_only=True)
class Options:
    format: str | None = None
    lang: str = "en"
    tokenizer: TokenizerKind | None = None  # by default, whichever expresses the most gold
    encoding: str = "utf-8"
    offsets: Unit | None = None
    annotators: str | None = None  # "union", "majority" or one name
    layer: str | None = None
    text_field: str | None = None
    token_column: str | None = None
    tag_names: Sequence[str] | None = None
    labels: Sequence[str] | None = None  # each NAME or OLD=NEW
    attributes: Sequence[str] | None = None  # those that are kept
    id_field: str | None = None  # the key, attribute or note that holds a span's identifier
    part: str | None = None
    empty: Empty | None = None
    predictions: Empty | None = None
    coverage: Sources | None = None
    misaligned: Misaligned | None = None
    partial: bool = False
    skip_bad: bool = False
    spans_key: str = "sc"

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From keywords as a user writes them, where None leaves the default."""
        names = [field.name for field in fields(cls)]
        if unknown := given.keys() - names:
            raise TypeError(f"Unknown option {min(unknown)!r}. The options: {', '.join(names)}.")
        return cls(**{name: _parse(name, v) for name, v in given.items() if v is not None})


_CHOICES: dict[str, type[StrEnum]] = {
    "tokenizer": TokenizerKind,
    "offsets": Unit,
    "empty": Empty,
    "predictions": Empty,
    "coverage": Sources,
    "misaligned": Misaligned,
}


def _parse(name: str, value: Any) -> Any:
    if name in _CHOICES:
        if value not in list(_CHOICES[name]):
            raise InputError(f"{name} cannot be {value!r}. Choose {', '.join(_CHOICES[name])}.")
        return _CHOICES[name](value)
    if name in ("labels", "attributes", "tag_names"):
        if isinstance(value, Mapping):
            value = [f"{old}={new}" for old, new in value.items()]
        return tuple(map(str.strip, value.split(",") if isinstance(value, str) else value))
    return str(value) if name in ("layer", "token_column", "annotators") else value


class Format(StrEnum):
    """Those that are written."""

    JSONL = "jsonl"
    SPACY = "spacy"
    PARQUET = "parquet"
    BRAT = "brat"
    DOCCANO = "doccano"
    LABEL_STUDIO = "label-studio"
    PRODIGY = "prodigy"
    INCEPTION = "inception"
    CSV = "csv"
