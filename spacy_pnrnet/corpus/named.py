"""The corpora that the workflow knows by name: their files, splits and credit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from ..errors import InputError
from .convert import Summary, convert
from .docs import Misaligned
from .downloads import fetch, list_downloads
from .readers import read
from .readers.text import read_lines
from .record import Record

PARTS = ("train", "dev", "test")


@dataclass(frozen=True, kw_only=True)
class NamedCorpus:
    folder: str | None  # in downloads.tsv; None for the sample, which is in the repository
    read_part: Callable[[list[Path], str], Iterable[Record]]
    epochs: int  # with the `cpu` config
    title: str
    credit: str
    licence: str
    lang: str = "en"

    def fetch(self, assets: Path) -> list[Path]:
        if self.folder is None:
            return [assets / "sample" / f"{part}.jsonl" for part in PARTS]
        downloads = tqdm(list_downloads(self.folder), unit=" files", leave=False, disable=None)
        return [fetch(download, assets / "downloads") for download in downloads]

    def convert(self, assets: Path, output: Path) -> Iterator[Summary]:
        files = self.fetch(assets)
        for part in PARTS:
            # Gold stays exact, so that what the tokenizer cannot express is scored as missed.
            yield convert(
                self.read_part(files, part),
                output / f"{part}.spacy",
                source=files[0].parent,
                lang=self.lang,
                misaligned=Misaligned.SPLIT,
            )


def get_corpus(name: str) -> NamedCorpus:
    if name not in CORPORA:
        raise InputError(f"Unknown corpus {name!r}. Choose one of {', '.join(CORPORA)}.")
    return CORPORA[name]


def _read_all(files: Iterable[Path]) -> Iterator[Record]:
    return (record for file in files for record in read(file))


def _sample_part(files: list[Path], part: str) -> Iterable[Record]:
    return _read_all(file for file in files if file.stem == part)


def _genia_part(format_name: str, files: list[Path], part: str) -> Iterable[Record]:
    return read(files[0], format_name, part)


def _litbank_part(files: list[Path], part: str) -> Iterable[Record]:
    """LitBank has no split. By leading number, each ninth of ten is dev and each tenth test."""
    ordered = sorted(files, key=lambda file: int(file.name.partition("_")[0]))
    parts = ["train"] * 8 + ["dev", "test"]
    return _read_all(file for i, file in enumerate(ordered) if parts[i % 10] == part)


def _gum_part(files: list[Path], part: str) -> Iterable[Record]:
    """The makers' split, which splits.md lists under a heading for each part."""
    names, heading = set(), None
    for line in read_lines(next(file for file in files if file.name == "splits.md")):
        if line.startswith("## "):
            heading = line.removeprefix("## ").strip()
        elif heading == part:
            names.add(line.strip(" *"))
    return _read_all(file for file in files if file.stem in names)


_genia = partial(
    NamedCorpus,
    folder="genia",
    epochs=2,
    title="GENIA 3.02",
    credit="Kim, Ohta, Tateisi and Tsujii 2003. Corpus annotations (c) GENIA Project",
    licence="Annotations CC BY 3.0; the abstracts may be under their publishers' copyright",
)
CORPORA = {
    "sample": NamedCorpus(
        folder=None,
        read_part=_sample_part,
        epochs=5,
        title="The spacy-pnrnet demo corpus",
        credit="Written by a language model, and model-labelled",
        licence="MIT",
    ),
    "genia": _genia(read_part=partial(_genia_part, "genia")),
    "genia-tokens": _genia(read_part=partial(_genia_part, "genia-tokens")),
    "litbank": NamedCorpus(
        folder="litbank",
        read_part=_litbank_part,
        epochs=6,
        title="LitBank",
        credit="Bamman, Popat and Shen 2019",
        licence="CC BY 4.0",
    ),
    "gum": NamedCorpus(
        folder="gum",
        read_part=_gum_part,
        epochs=10,
        title="GUM (108 documents)",
        credit="Zeldes 2017, and the annotators named in GUM's licence",
        licence="Annotations CC BY 4.0; the texts are under their sources' licences",
    ),
}
