"""An unfinished run's folder: its best weights so far, and all that it needs to carry on."""

import json
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy
import torch
from spacy.language import Language
from thinc.api import Optimizer, get_current_ops
from wasabi import msg

from ..files import replacing
from ..model.optimizer import FusedAdam
from ..pipeline.loading import trained_pipes

_STAMP = "inputs.sha256"
_THINC_ARRAYS = ("mom1", "mom2", "averages")


class Checkpoints:
    def __init__(self, folder: Path, digest: str):
        """What an interrupted run with other inputs left is moved aside, and never deleted."""
        self.folder = folder
        self.last = folder / "last"
        stamp = folder / _STAMP
        if not (stamp.exists() and stamp.read_text() == digest) and any(folder.glob("[!.]*/")):
            names = (folder.with_name(f"interrupted-{number}") for number in count(1))
            aside = folder.rename(next(name for name in names if not name.exists()))
            msg.warn(f"An unfinished run with other inputs is kept in {aside}")
        folder.mkdir(parents=True, exist_ok=True)
        stamp.write_text(digest)

    def save_weights(self, nlp: Language, name: str) -> None:
        with replacing(self.folder / name) as partial:
            _write_models(nlp, partial)

    def load_weights(self, nlp: Language, name: str) -> None:
        for number, pipe in enumerate(trained_pipes(nlp)):
            pipe.model.from_disk(self.folder / name / f"model-{number}")

    def save_last(self, nlp: Language, optimizer: Optimizer, progress: dict[str, Any]) -> None:
        with replacing(self.last) as partial:
            _write_models(nlp, partial)
            numpy.savez(partial / "optimizer.npz", **dict(_export_state(nlp, optimizer)))
            (partial / "progress.json").write_text(json.dumps(progress))
            torch.save(_random_states(), partial / "random.pt")

    def restore(self, nlp: Language, optimizer: Optimizer) -> dict[str, Any] | None:
        """Put back the weights and the optimizer's state, and return the progress, if any."""
        if not self.last.exists():
            return None
        self.load_weights(nlp, self.last.name)
        with numpy.load(self.last / "optimizer.npz") as saved:
            _import_state(nlp, optimizer, saved)
        _set_random_states(torch.load(self.last / "random.pt", weights_only=True))
        return json.loads((self.last / "progress.json").read_text())

    def remove(self) -> None:
        shutil.rmtree(self.folder)


def _random_states() -> dict[str, Any]:
    """Of the generators that dropout draws from. CuPy's cannot be saved."""
    name, keys, *rest = numpy.random.get_state()
    cuda = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return {
        "numpy": (name, list(map(int, keys)), *rest),
        "cpu": torch.get_rng_state(),
        "cuda": cuda,
    }


def _set_random_states(states: dict[str, Any]) -> None:
    numpy.random.set_state(states["numpy"])
    torch.set_rng_state(states["cpu"])
    if torch.cuda.is_initialized():
        torch.cuda.set_rng_state_all(states["cuda"])


def _write_models(nlp: Language, folder: Path) -> None:
    folder.mkdir()
    for number, pipe in enumerate(trained_pipes(nlp)):
        pipe.model.to_disk(folder / f"model-{number}")


def _owner_ids(nlp: Language) -> list[int]:
    """An optimizer's keys start with these, which differ in each process but keep their order."""
    nodes = [node for pipe in trained_pipes(nlp) for node in pipe.model.walk()]
    return [owner.id for node in nodes for owner in (node, *node.shims)]


def _export_state(nlp: Language, optimizer: Optimizer) -> Iterator[tuple[str, Any]]:
    # A layer and a shim may share an id, and then the parameter's name tells them apart.
    places: dict[int, list[int]] = {}
    for place, identity in enumerate(_owner_ids(nlp)):
        places.setdefault(identity, []).append(place)
    tables = {name: getattr(optimizer, name) or {} for name in (*_THINC_ARRAYS, "nr_update")}
    if isinstance(optimizer, FusedAdam):
        for slot in range(3):
            tables[str(slot)] = {key: state[slot].cpu() for key, state in optimizer.states.items()}
    for table, values in tables.items():
        for (identity, name), value in values.items():
            for place in places[identity]:
                yield f"{table} {place} {name}", value.get() if hasattr(value, "get") else value


def _import_state(nlp: Language, optimizer: Any, saved: Any) -> None:
    identities = _owner_ids(nlp)
    for entry in saved.files:
        table, place, name = entry.split(" ", 2)
        key, value = (identities[int(place)], name), saved[entry]
        if table in _THINC_ARRAYS:
            getattr(optimizer, table)[key] = get_current_ops().asarray(value)
        elif table == "nr_update":
            optimizer.nr_update[key] = int(value)
        else:
            state = optimizer.states.setdefault(key, [None] * 3)
            state[int(table)] = torch.from_numpy(value)
