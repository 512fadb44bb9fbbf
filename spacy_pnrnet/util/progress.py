"""Progress on stderr: a bar in a terminal, and a plain line now and then in a pipe or a log."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 20


class _Lines(tqdm):
    """Prints whole lines, since cursor movements would clutter a log."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)

    def clear(self, nolock: bool = False) -> None:
        pass


def progress_bar(
    description: str, total: int | None = None, unit: str = "texts", done: int = 0
) -> tqdm:
    """A context manager with `update(count)`. `done` is what an earlier run has finished."""
    shared = {"desc": description, "total": total, "unit": f" {unit}", "initial": done}
    if sys.stderr is None or sys.stderr.isatty():
        return tqdm(**shared, leave=False, disable=sys.stderr is None)  # type: ignore[call-overload]
    known = "{desc}: {percentage:.0f}% of {total:,}{unit} in {elapsed}, about {remaining} left"
    return _Lines(
        **shared,  # type: ignore[call-overload]
        leave=False,
        bar_format=known if total else "{desc}: {n:,}{unit} in {elapsed}",
        delay=SECONDS_BETWEEN_LINES,
        mininterval=SECONDS_BETWEEN_LINES,
        miniters=1,
    )


def track(
    items: Iterable[Item], description: str, total: int | None = None, unit: str = "texts"
) -> Iterator[Item]:
    """The items, each counted when the next is asked for. By default the total is their length."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with progress_bar(description, total, unit) as bar:
        for item in items:
            yield item
            bar.update()
