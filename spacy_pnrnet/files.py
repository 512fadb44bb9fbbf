"""Outputs that appear whole or not at all, have one writer, and never replace an input."""

import glob
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from .errors import InputError

PARTIAL_PREFIX = ".partial-"


def require_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output that is an input, holds one, or is another output. None is passed over."""
    taken = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    earlier: set[Path] = set()
    for output in filter(None, outputs):
        place = output.resolve()
        if place in earlier:
            raise InputError(f"{output}: it is named for two outputs. Name another.")
        earlier.add(place)
        for path in taken if output.exists() else ():
            found = path.resolve()
            if output.samefile(path) or found.is_relative_to(place) or place.is_relative_to(found):
                raise InputError(
                    f"{output}: the output would replace the input {path}, or a part of it. "
                    "Name another."
                )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of this file or folder, and clear what a killed writer left of it."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path}: another run is writing it. Wait, or name another.") from None
    try:
        if lock.lock_counter == 1:
            for leftover in path.parent.glob(f"{PARTIAL_PREFIX}{glob.escape(path.name)}.????????"):
                shutil.rmtree(leftover)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows cannot while it is held, and does so on release.
                Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file or folder that takes `path`'s place and mode if the block ends well."""
    path = path.resolve()  # A link stays a link.
    prefix = f"{PARTIAL_PREFIX}{path.name}."
    with locked(path), TemporaryDirectory(dir=path.parent, prefix=prefix) as folder:
        partial = Path(folder, path.name)
        yield partial
        if path.exists():
            shutil.copymode(path, partial)
        if path.is_dir() and partial.is_dir():
            path.rename(Path(folder, f"{path.name}.replaced"))
        partial.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
