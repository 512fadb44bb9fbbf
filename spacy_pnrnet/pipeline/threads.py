"""Batches side by side. The network's operations are too small to share well between cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Barrier
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds a batch in memory.
_MOST_WORKERS = 4


def map_on_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`, with PyTorch's threads divided between several items at a time."""
    threads = torch.get_num_threads()
    workers = max(count for count in range(1, _MOST_WORKERS + 1) if threads % count == 0)
    if workers == 1 or len(items) < 2 * workers:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        _divide_threads(pool, workers, threads)
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _divide_threads(pool: ThreadPoolExecutor, workers: int, threads: int) -> None:
    everyone = Barrier(workers)

    def take_share(_: int) -> None:
        # A thread's first call resets its count, so that must come before.
        torch.get_num_threads()
        torch.set_num_threads(threads // workers)
        everyone.wait()

    list(pool.map(take_share, range(workers)))
    # Each thread has its own count, but new ones inherit the last that was set.
    torch.set_num_threads(threads)
