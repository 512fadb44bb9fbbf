"""Safe output: atomic writes, one writer at a time, and no overwriting of an input."""

import glob
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError

PARTIAL_PREFIX = ".partial-"


def require_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output that is, or contains, an input, or repeats another output. Ignores None."""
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


def require_outside(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output inside an input's folder too, where a later run would read it."""
    paths = list(filter(None, inputs))
    require_apart([output], paths)
    for path in paths:
        if output.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{output}: the output would be inside the input {path}. Name another."
            )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a file or folder for writing, and clean up after any writer that was killed."""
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
                _rescue(leftover, path)
                shutil.rmtree(leftover)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows cannot delete a held lock; release does.
                Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path`, keeping its mode, if the block succeeds.

    A folder keeps its hidden entries, such as `.git`.
    """
    path = path.resolve()  # Replace a symlink's target, not the link.
    with locked(path), staging(path) as folder:
        partial = folder / path.name
        yield partial
        if path.exists():
            shutil.copymode(path, partial)
        if path.is_dir() and partial.is_dir():
            path.rename(_replaced(folder, path))
        partial.replace(path)


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """A temporary folder beside `path`. What is moved out of it has the usual permissions."""
    folder = path.with_name(f"{PARTIAL_PREFIX}{path.name}.{secrets.token_hex(4)}")
    # On Windows, files made in a private folder stay private after they are moved out.
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        yield folder
    finally:
        _rescue(folder, path)
        shutil.rmtree(folder)


def _replaced(folder: Path, path: Path) -> Path:
    return folder / f"{path.name}.replaced"


def _rescue(folder: Path, path: Path) -> None:
    """Finish or undo an interrupted swap of two folders. Safe to interrupt and run again."""
    old = _replaced(folder, path)
    if old.exists() and path.exists():
        _move_hidden(old, path, folder.suffix)
    elif old.exists():
        old.rename(path)


def _move_hidden(old: Path, new: Path, suffix: str) -> None:
    """Move hidden entries to `new`. On a name clash, drop a file and give a folder `suffix`."""
    for entry in list(old.iterdir()):
        target = new / entry.name
        if not entry.name.startswith("."):
            if all(each.is_dir() and not each.is_symlink() for each in (entry, target)):
                _move_hidden(entry, target, suffix)
        elif not target.exists():
            entry.rename(target)
        elif entry.is_dir() or target.is_dir():
            entry.rename(new / f"{entry.name}{suffix}")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
