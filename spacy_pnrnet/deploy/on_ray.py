"""Tags shards with Ray actors. Writing a shard is idempotent, so it can be retried."""

import atexit
import logging
import os
import site
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import InputError, import_extra
from .shards import Shard
from .slices import Report, tag_to_file
from .tagger import Tagger, Task

LOCAL = "local"
_MOST_TRIES = 3
_MOST_NAMED_FILES = 5
_SECONDS_BETWEEN_CHECKS = 30


@dataclass
class Outcome:
    records: int = 0
    faults: list[str] = field(default_factory=list)
    error: str | None = None  # returned, since Ray would bury a raised one in tracebacks
    promise: str = ""

    def add(self, records: int, faults: list[str], promise: str) -> None:
        self.promise = promise or self.promise
        self.records += records
        self.faults += faults


class ShardWriter:
    """An actor, which loads the pipeline once."""

    def __init__(self, task: Task):
        self.task = task
        self.tagger: Tagger | None = None

    def write(self, shard: Shard) -> Outcome:
        outcome = Outcome()
        try:
            self.tagger = self.tagger or Tagger(self.task)
            tag_chunks = partial(map, self.tagger.tag)
            tag_to_file(self.task, shard.slices, shard.path, tag_chunks, outcome.add)
        except (InputError, OSError) as error:
            outcome.error = str(error)
        return outcome


def tag_on_ray(
    task: Task, shards: Sequence[Shard], address: str, workers: int, report: Report
) -> None:
    """Every node must see the model, the input and the output at the same absolute paths."""
    if not shards:
        return
    with _connect(address, workers) as ray:
        _require_room(ray.nodes(), address, workers, task.gpu_id >= 0)
        for outcome in _write_shards(ray, task, shards, address, workers):
            if outcome.error is not None:
                raise InputError(outcome.error)
            report(outcome.records, outcome.faults, outcome.promise)


def _write_shards(
    ray: Any, task: Task, shards: Sequence[Shard], address: str, workers: int
) -> Iterator[Outcome]:
    """One shard per worker at a time. Ray's own retries would not say which shard crashes."""
    on_gpu = task.gpu_id >= 0
    writer = ray.remote(num_cpus=1, num_gpus=int(on_gpu), max_restarts=0)(ShardWriter)
    # Ray shows a worker only the GPU that it was given.
    start_worker = partial(writer.remote, replace(task, gpu_id=min(task.gpu_id, 0)))
    waiting = deque(shards)
    running: dict[Any, tuple[Any, Shard, int]] = {}

    def send(worker: Any, shard: Shard, tries: int = 1) -> None:
        running[worker.write.remote(shard)] = worker, shard, tries

    for _ in range(min(workers, len(shards))):
        send(start_worker(), waiting.popleft())
    while running:
        done, _ = ray.wait(list(running), timeout=_SECONDS_BETWEEN_CHECKS)
        if not done:  # perhaps because the nodes have gone
            _require_room(ray.nodes(), address, 1, on_gpu)
            continue
        worker, shard, tries = running.pop(done[0])
        try:
            outcome = ray.get(done[0])
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
            ray.kill(worker)
            if tries == _MOST_TRIES:
                cause = str(error).strip().splitlines()[-1]
                raise InputError(
                    f"{_name_records(shard)}: a worker died on these {tries} times, perhaps for "
                    "memory. Finished shards are kept. Lower --n-process, or find the record with "
                    f"a smaller --shard-size. Ray says: {cause}"
                ) from None
            send(start_worker(), shard, tries + 1)
            continue
        yield outcome
        if waiting:
            send(worker, waiting.popleft())
        else:  # On a busy cluster, another of our actors may be waiting for these resources.
            ray.kill(worker)


def _name_records(shard: Shard) -> str:
    names = [
        f"{part.file}, records {part.first + 1} to {part.first + part.size}"
        if part.size
        else str(part.file)
        for part in shard.slices
    ]
    if len(names) > _MOST_NAMED_FILES:
        return f"{names[0]}; the next {len(names) - 2:,} files; {names[-1]}"
    return "; ".join(names)


def _require_room(
    nodes: Sequence[Mapping[str, Any]], address: str, workers: int, on_gpu: bool
) -> None:
    """Ray would wait for ever for a worker that fits on no node."""
    needs = ("CPU", "GPU") if on_gpu else ("CPU",)
    resources = (node["Resources"] for node in nodes if node["Alive"])
    room = sum(int(min(each.get(need, 0) for need in needs)) for each in resources)
    if room < workers:
        remedy = "Lower --n-process" if room else "Leave out --gpu-id" if on_gpu else "Add a node"
        raise InputError(
            f"--ray {address}: each worker needs a {' and a '.join(needs)}, and the cluster has "
            f"room for {room} of {workers}. {remedy}."
        )


@contextmanager
def _connect(address: str, workers: int) -> Iterator[Any]:
    options = {"num_cpus": workers, "include_dashboard": False} if address == LOCAL else {}
    with _keep_ray_private() if address == LOCAL else nullcontext():
        ray = import_extra("ray", "ray")
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"--ray {address}: {error}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _keep_ray_private() -> Iterator[None]:
    """Make a Ray imported and started in this block listen on loopback and contact nothing.

    Ray has no public option for either. It swaps a loopback address that it is given for the
    machine's own, and it queries cloud metadata addresses even with usage statistics off, unless
    it finds a cluster's config in the home folder.
    """
    home = _temporary_home()
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "HOME": home,
        "USERPROFILE": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, 0 means loopback only
    }
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


@cache
def _temporary_home() -> str:
    """One per process: Ray saves its token there once, and a second start needs it again."""
    home = TemporaryDirectory()
    atexit.register(home.cleanup)
    return home.name
