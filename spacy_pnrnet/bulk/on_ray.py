"""Shards tagged on Ray Data. Writing a shard twice changes nothing, so Ray may retry freely."""

import json
import logging
import os
import pickle
import site
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from ..errors import InputError, import_extra
from .shards import Shard
from .tagger import Tagger, Task
from .writing import Report, tag_to_file

LOCAL = "local"


class ShardWriter:
    """An actor, which loads the pipeline once."""

    def __init__(self, task: Task):
        self.task = task
        self.tagger: Tagger | None = None

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        shard: Shard = pickle.loads(row["shard"])
        counts, faults = [], []

        def report(records: int, new_faults: list[str]) -> None:
            counts.append(records)
            faults.extend(new_faults)

        # Returned, since Ray would bury a raised error in tracebacks.
        try:
            self.tagger = self.tagger or Tagger(self.task)
            tag_to_file(self.task, shard.slices, shard.path, partial(map, self.tagger.tag), report)
        except (InputError, OSError) as error:
            return {"result": json.dumps({"error": str(error)})}
        return {"result": json.dumps({"records": sum(counts), "faults": faults})}


def tag_on_ray(
    task: Task, shards: Sequence[Shard], address: str, workers: int, report: Report
) -> None:
    """Every node must see the model, the input and the output at the same absolute paths."""
    if not shards:
        return
    with _connect(address, workers) as ray:
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        rows = [{"shard": pickle.dumps(shard)} for shard in shards]
        results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            ShardWriter,
            # Ray shows a worker only the GPU that it was given.
            fn_constructor_args=[replace(task, gpu_id=min(task.gpu_id, 0))],
            # With a queue of its own, one worker could be left with the last shards.
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
            num_cpus=1,
            num_gpus=int(task.gpu_id >= 0),
        )
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            for result in map(json.loads, batch["result"]):
                if "error" in result:
                    raise InputError(result["error"])
                report(result["records"], result["faults"])


@contextmanager
def _connect(address: str, workers: int) -> Iterator[Any]:
    with ExitStack() as stack:
        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == LOCAL:
            home = Path(stack.enter_context(TemporaryDirectory()))
            stack.enter_context(patch.dict(os.environ, _private_environment(home)))
            options.update(num_cpus=workers, include_dashboard=False)
        ray = import_extra("ray", "ray")
        import_extra("ray.data", "ray")
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"--ray {address}: {error}") from None
        stack.callback(ray.shutdown)
        yield ray


def _private_environment(home: Path) -> dict[str, str]:
    """For a Ray that listens on loopback, and contacts nothing."""
    # Without this file Ray queries cloud metadata addresses, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, 0 means loopback only
    }
