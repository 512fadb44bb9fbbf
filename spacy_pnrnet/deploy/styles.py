"""How redacted text shows what was hidden. The commands import this, so it imports little."""

from enum import StrEnum


class Style(StrEnum):
    LABEL = "label"
    MASK = "mask"
    NUMBERED = "numbered"
