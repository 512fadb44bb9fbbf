"""Saving for a component whose state is one string of bytes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Self


class SavedInOneFile(ABC):
    FILE: ClassVar[str]

    @abstractmethod
    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes: ...

    @abstractmethod
    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self: ...

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, self.FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, self.FILE).read_bytes())
