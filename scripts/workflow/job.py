"""The workflow's job: one corpus and one config, and where their files go in the project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spacy_pnrnet.data.corpus.convert import Corpus, part_files
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.pipeline.device import Device
from spacy_pnrnet.training.configs import SHIPPED, find_config
from spacy_pnrnet.training.options import Choices
from spacy_pnrnet.training.run import Run

from ..corpora.named import NamedCorpus, get_corpus

ASSETS = Path("assets")


def corpus_folder(corpus_name: str) -> Path:
    return Path("corpus", corpus_name)


@dataclass(frozen=True)
class Job:
    corpus_name: str
    config_path: Path
    variant: str = ""  # one of the paper's experiments

    @classmethod
    def resolve(cls, corpus_name: str, config: str | None, device: Device) -> Self:
        folder = Path("configs") if Path("configs").is_dir() else SHIPPED
        return cls(corpus_name, find_config(config, device, folder))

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

    def run(self, choices: Choices, reading: Options | None = None) -> Run:
        """`reading` is for the term lists and plain text."""
        files = part_files(corpus_folder(self.corpus_name))
        # Custom data may have too little gold for dev and test.
        needed = ["train"] if self.corpus.is_custom else files
        found = {
            p: require(f, made_by="convert") for p, f in files.items() if p in needed or f.exists()
        }
        return Run(
            corpus=Corpus.read(found, reading or Options()),
            choices=choices,
            config=None if choices.base and not choices.config else self.config_path,
            output=self.model,
            work=self.folder,
            corpus_name=self.corpus_name,
        )


def require(path: Path, *, made_by: str) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run the `{made_by}` step first, with the same vars.")
    return path
