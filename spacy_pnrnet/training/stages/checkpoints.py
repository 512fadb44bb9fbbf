"""An unfinished run's folder: its best weights so far, and all that it needs to resume."""

import json
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import numpy
import torch
from spacy.language import Language
from thinc.api import Optimizer, get_current_ops
from torch.optim import AdamW
from wasabi import msg

from ...model.backend.devices import as_tensor
from ...model.backend.optimizer import ADAMW
from ...pipeline.loading import trained_pipes
from ...util.files import replacing

_STAMP = "inputs.sha256"
_TABLES = ("mom1", "mom2", "averages", "nr_update")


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
        """With the labels and heads of that time, since a later round may have added some."""
        for number, pipe in enumerate(trained_pipes(nlp)):
            pipe.from_disk(self.folder / name / f"model-{number}", exclude=["vocab"])

    def save_last(self, nlp: Language, optimizer: Optimizer, progress: dict[str, Any]) -> None:
        with replacing(self.last) as partial:
            _write_models(nlp, partial)
            torch.save(_export_state(nlp, optimizer), partial / "optimizer.pt")
            (partial / "progress.json").write_text(json.dumps(progress))
            torch.save(_random_states(), partial / "random.pt")

    def restore(self, nlp: Language, optimizer: Optimizer) -> dict[str, Any] | None:
        """Put back the weights and the optimizer's state, and return the progress, if any."""
        if not self.last.exists():
            return None
        self.load_weights(nlp, self.last.name)
        saved = torch.load(self.last / "optimizer.pt", map_location="cpu", weights_only=True)
        _import_state(nlp, optimizer, saved)
        _set_random_states(torch.load(self.last / "random.pt", weights_only=True))
        return json.loads((self.last / "progress.json").read_text())

    def remove(self) -> None:
        shutil.rmtree(self.folder)


def _random_states() -> dict[str, Any]:
    """The states of the generators that dropout uses. CuPy's cannot be saved."""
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
        pipe.to_disk(folder / f"model-{number}", exclude=["vocab"])


def _owner_ids(nlp: Language) -> list[int]:
    """An optimizer's keys start with these, which differ in each process but keep their order."""
    nodes = [node for pipe in trained_pipes(nlp) for node in pipe.model.walk()]
    return [owner.id for node in nodes for owner in (node, *node.shims)]


def _export_state(nlp: Language, optimizer: Optimizer) -> dict[tuple[str, int, str], Any]:
    """By table, the owner's place, and name. A layer and a shim may share an id, but no name."""
    state = {}
    for place, identity in enumerate(_owner_ids(nlp)):
        for table in _TABLES:
            for (owner, name), value in (getattr(optimizer, table) or {}).items():
                if owner == identity:
                    convert = AdamW.state_dict if name == ADAMW else as_tensor
                    state[table, place, name] = value if table == "nr_update" else convert(value)
    return state


def _import_state(nlp: Language, optimizer: Optimizer, saved: dict) -> None:
    identities = _owner_ids(nlp)
    for (table, place, name), value in saved.items():
        if isinstance(value, torch.Tensor):
            value = get_current_ops().xp.asarray(value.numpy())
        getattr(optimizer, table)[identities[place], name] = value
