"""Batches side by side. The network's operations are too small to share well between cores."""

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

# Each holds a batch in memory.
_MOST_WORKERS = 4


@cache
def use_one_thread_after_fork() -> None:
    """A forked process, as of `nlp.pipe(n_process=2)`, would wait for OpenMP threads that it lacks.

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
    """A `map` for work that takes one thread each, as ONNX Runtime's does here."""
    if is_worth_it and torch.get_num_threads() > 1:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            yield pool.map
    else:
        yield map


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
