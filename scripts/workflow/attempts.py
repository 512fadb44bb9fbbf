"""A run's folder. Each attempt has its own inside, since `spacy train` empties the one it gets."""

import shutil
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import spacy
from wasabi import msg

STAMP = "inputs.sha256"


class Checkpoint(NamedTuple):
    path: Path
    steps: int
    score: float


class Attempts:
    def __init__(self, folder: Path, digest: str):
        """What an interrupted run with other inputs left is moved aside, and never deleted."""
        self.folder = folder
        stamp = folder / STAMP
        if not (stamp.exists() and stamp.read_text() == digest) and any(folder.glob("*/model-*")):
            aside = _unused(folder.with_name("interrupted"))
            folder.rename(aside)
            msg.warn(f"An unfinished run with other inputs is kept in {aside}")
        folder.mkdir(parents=True, exist_ok=True)
        stamp.write_text(digest)

    def start(self) -> Path:
        attempt = _unused(self.folder / "attempt")
        attempt.mkdir()
        return attempt

    def latest(self) -> Checkpoint | None:
        return max(self._checkpoints(), key=lambda checkpoint: checkpoint.steps, default=None)

    def best(self) -> Checkpoint:
        return max(self._checkpoints(), key=lambda checkpoint: checkpoint.score)

    def remove(self) -> None:
        shutil.rmtree(self.folder)

    def _checkpoints(self) -> list[Checkpoint]:
        found = []
        # A model-last saved on an error has an earlier evaluation's score, so it must lose ties.
        for path in sorted(self.folder.glob("attempt-*/model-*"), key=lambda path: path.name):
            try:
                meta = spacy.load(path).meta
            except (OSError, ValueError):
                msg.warn(f"{path} was cut off while it was being saved, and is not used")
                continue
            found.append(Checkpoint(path, meta.get("training", {}).get("steps", 0), _score(meta)))
        return found


def _score(meta: dict[str, Any]) -> float:
    scores = meta.get("performance", {})
    return max((value or 0 for name, value in scores.items() if name.endswith("_f")), default=0)


def _unused(stem: Path) -> Path:
    paths = (stem.with_name(f"{stem.name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())
