"""One corpus and one config, and where their files go."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spacy_pnrnet.corpus.convert import recorded_language
from spacy_pnrnet.datasets.named import NamedCorpus, get_corpus
from spacy_pnrnet.errors import InputError

from .device import Device

ASSETS = Path("assets")
AUTO = "auto"


def corpus_folder(corpus_name: str) -> Path:
    return Path("corpus", corpus_name)


@dataclass(frozen=True)
class Job:
    corpus_name: str
    config_path: Path
    device: Device
    variant: str = ""  # one of the paper's experiments

    @classmethod
    def resolve(cls, corpus_name: str, config: str, device: Device) -> Self:
        """`config` is "auto", a name in configs/, or the path of a .cfg file."""
        if config == AUTO:
            config = "gpu" if device.gpu_id >= 0 else "cpu"
        path = Path(config) if config.endswith(".cfg") else Path("configs", f"{config}.cfg")
        if not path.is_file():
            names = ", ".join(sorted(file.stem for file in Path("configs").glob("*.cfg")))
            raise InputError(f"{path}: there is no such config. Choose one of {AUTO}, {names}.")
        return cls(corpus_name, path, device)

    @property
    def corpus(self) -> NamedCorpus:
        return get_corpus(self.corpus_name)

    @property
    def lang(self) -> str:
        return recorded_language(self.data("train")) or self.corpus.lang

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

    def data(self, part: str) -> Path:
        return require(corpus_folder(self.corpus_name) / f"{part}.spacy", made_by="convert")


def require(path: Path, *, made_by: str) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run the `{made_by}` step first, with the same vars.")
    return path
