"""Runs batches in parallel threads: the network's operations are too small to use many cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from threading import Barrier
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a batch in memory.
_MOST_WORKERS = 4


@cache
def use_one_thread_after_fork() -> None:
    """A forked process, as in `nlp.pipe(n_process=2)`, would hang on missing OpenMP threads.

    spaCy has no hook in its workers. PyTorch's own data loader does the same in its workers.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))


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


@contextmanager
def thread_map(is_worth_it: bool) -> Iterator[Callable]:
    """A parallel `map` for single-threaded work, such as our ONNX Runtime sessions."""
    if is_worth_it and torch.get_num_threads() > 1:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            yield pool.map
    else:
        yield map


def _divide_threads(pool: ThreadPoolExecutor, workers: int, threads: int) -> None:
    everyone = Barrier(workers)

    def take_share(_: int) -> None:
        # A thread's first PyTorch call resets its thread count, so make one before setting it.
        torch.get_num_threads()
        torch.set_num_threads(threads // workers)
        everyone.wait()

    list(pool.map(take_share, range(workers)))
    # The count is per thread, but new threads inherit the last value set, so restore it.
    torch.set_num_threads(threads)
