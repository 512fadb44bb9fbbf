"""Text files, for the readers of line formats."""

from pathlib import Path

from ..record import RecordError


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RecordError(path, f"line {line}", "not UTF-8. Save the file as UTF-8.") from None
