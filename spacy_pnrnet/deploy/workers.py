"""Chunks tagged in order, in this process or in several."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache, partial

import torch

from ..data.records.record import Record
from .tagger import Tagged, Tagger, Task

TagChunks = Callable[[Iterable[list[Record]]], Iterator[Tagged]]


@contextmanager
def start_workers(task: Task, count: int) -> Iterator[TagChunks]:
    """Our own pool: `nlp.pipe(n_process=...)` lets each worker's vocabulary grow unbounded."""
    if count == 1:
        yield partial(map, Tagger(task).tag)
        return
    # A forked PyTorch can hang.
    context = multiprocessing.get_context("spawn")
    threads = max(1, torch.get_num_threads() // count)
    pool = ProcessPoolExecutor(count, context, _start_worker, (threads,))

    def tag_chunks(chunks: Iterable[list[Record]]) -> Iterator[Tagged]:
        pending: deque[Future[Tagged]] = deque()
        for chunk in chunks:
            pending.append(pool.submit(_tag, task, chunk))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

    try:
        yield tag_chunks
    except BrokenProcessPool:
        raise OSError("A worker was killed, perhaps for memory. Lower --n-process.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_load_once = cache(Tagger)


def _tag(task: Task, chunk: list[Record]) -> Tagged:
    return _load_once(task).tag(chunk)
