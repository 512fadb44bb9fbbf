"""The choices that a user makes about a conversion. docs/formats.md describes each."""

from dataclasses import dataclass
from enum import StrEnum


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
    """What a text with no spans means."""

    GOLD = "gold"
    UNANNOTATED = "unannotated"


@dataclass(frozen=True, kw_only=True)
class Options:
    format: str | None = None
    lang: str = "en"
    tokenizer: TokenizerKind | None = None  # by default a named corpus's own, or else standard
    encoding: str = "utf-8"
    offsets: Unit | None = None
    annotators: str | None = None  # "union", "majority" or one name
    layer: str | None = None
    text_field: str | None = None
    part: str | None = None
    empty: Empty = Empty.GOLD
    misaligned: Misaligned | None = None
    spans_key: str = "sc"
