"""The workflow's job: one corpus and one config, and where their files go in the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from wasabi import msg

from ..corpus.splits import PARTS
from ..datasets.named import NamedCorpus, get_corpus
from ..datasets.published import PUBLISHED
from ..errors import InputError
from ..evaluation.scoring import evaluate
from ..training.configs import SHIPPED, Choices, find_config
from ..training.device import Device
from ..training.runs import Run, fit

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

    def parts(self) -> dict[str, Path]:
        """Custom data may have too little gold for dev and test."""
        files = {part: self.data("train").with_name(f"{part}.spacy") for part in PARTS}
        return {p: self.data(p) for p in PARTS if files[p].exists() or not self.corpus.is_custom}

    def train(self, choices: Choices) -> None:
        run = Run(
            train=self.data("train"),
            dev=self.parts().get("dev"),
            test=self.parts().get("test"),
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
        """On test, or else on dev. With neither, there are no scores."""
        model, parts = require(self.model, made_by="train"), self.parts()
        if len(parts) == 1:
            self.metrics.unlink(missing_ok=True)
            self.report.unlink(missing_ok=True)
            return {}
        if "test" not in parts:
            msg.warn("These scores are on dev, which chose the pipeline, so they run high")
        return evaluate(
            model,
            parts.get("test") or parts["dev"],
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
