"""The workflow's job: one corpus and one config, and where their files go in the project."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spacy_pnrnet.data.corpus.convert import Corpus, part_files
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.pipeline.device import Device
from spacy_pnrnet.pipeline.loading import load_pipeline
from spacy_pnrnet.training.configs import SHIPPED, find_config
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.output import CorpusInfo, read_scores
from spacy_pnrnet.training.run import Result, Run

from ..corpora.named import NamedCorpus, get_corpus
from .paper_inputs import with_paper_inputs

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

    def read_corpus(self, reading: Options | None = None) -> Corpus:
        files = part_files(corpus_folder(self.corpus_name))
        # Custom data may have too little gold for dev and test.
        needed = ["train"] if self.corpus.is_custom else files
        found = {
            p: require(f, made_by="convert") for p, f in files.items() if p in needed or f.exists()
        }
        return Corpus.read(found, reading or Options())

    def run(
        self, options: TrainOptions, reading: Options | None = None, trains: bool = True
    ) -> Run:
        """`reading` is for the term lists and unlabelled text."""
        named = self.corpus
        config = None if options.base and not options.config else self.config_path
        return Run(
            corpus=self.read_corpus(reading),
            options=with_paper_inputs(options, self.corpus_name, config) if trains else options,
            config=config,
            output=self.model,
            work=self.folder,
            info=CorpusInfo(
                named.title, named.credit, named.licence, named.epochs, not named.is_custom
            ),
        )

    def report(self, run: Run) -> Result:
        """Copy the scores that training wrote to metrics/, so that all figures have one source."""
        nlp = load_pipeline(require(self.model, made_by="train"))
        self.metrics.parent.mkdir(parents=True, exist_ok=True)
        scores = read_scores(run.work)
        for name, copy in (
            ("scores.json", self.metrics),
            ("report.html", self.metrics.with_suffix(".html")),
        ):
            copy.unlink(missing_ok=True)
            if scores:
                shutil.copyfile(run.work / name, copy)
        return Result(nlp, scores)


def require(path: Path, *, made_by: str) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing. Run the `{made_by}` step first, with the same vars.")
    return path
