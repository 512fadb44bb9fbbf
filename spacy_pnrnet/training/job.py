"""The workflow's job: one corpus and one config, and where their files go in the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..datasets.named import NamedCorpus, get_corpus
from ..datasets.published import PUBLISHED
from ..errors import InputError
from ..evaluation.scoring import evaluate
from .configs import SHIPPED, Choices, find_config
from .device import Device
from .runs import Run, fit

ASSETS = Path("assets")


def corpus_folder(corpus_name: str) -> Path:
    return Path("corpus", corpus_name)


@dataclass(frozen=True)
class Job:
    corpus_name: str
    config_path: Path
    device: Device
    variant: str = ""  # one of the paper's experiments

    @classmethod
    def resolve(cls, corpus_name: str, config: str | None, device: Device) -> Self:
        folder = Path("configs") if Path("configs").is_dir() else SHIPPED
        return cls(corpus_name, find_config(config, device, folder), device)

    @property
    def corpus(self) -> NamedCorpus:
        return get_corpus(self.corpus_name)

    @property
    def name(self) -> str:
        return f"{self.corpus_name}-{self.config_path.stem}"

    @property
    def folder(self) -> Path:
        return Path("training", self.name, self.variant)

    @property
    def model(self) -> Path:
        return self.folder / "model-best"

    @property
    def metrics(self) -> Path:
        name = Path(self.name, self.variant)
        return Path("metrics", f"{name}.json")

    @property
    def report(self) -> Path:
        return self.metrics.with_suffix(".html")

    def data(self, part: str) -> Path:
        return require(corpus_folder(self.corpus_name) / f"{part}.spacy", made_by="convert")

    def train(self, choices: Choices) -> None:
        run = Run(
            train=self.data("train"),
            dev=self.data("dev"),
            output=self.model,
            work=self.folder / "run",
            config=None if choices.base and not choices.config else self.config_path,
            device=self.device,
            corpus=self.corpus,
            published=PUBLISHED.get(self.corpus_name),
            vectors_cache=Path("corpus", "vectors"),
        )
        fit(run, choices)

    def evaluate(self) -> dict[str, Any]:
        return evaluate(
            require(self.model, made_by="train"),
            self.data("test"),
            output=self.metrics,
            html=self.report,
            gpu_id=self.device.gpu_id,
            # A published test set stays whole, and the scores say what in it was trained on.
            include_trained=not self.corpus.is_custom,
        )


def require(path: Path, *, made_by: str) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run the `{made_by}` step first, with the same vars.")
    return path
