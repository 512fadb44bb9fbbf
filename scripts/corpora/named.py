"""The corpora that the workflow knows by name: their files, splits and credit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path

from tqdm import tqdm

from spacy_pnrnet.data.corpus.convert import Corpus, Summary, part_files
from spacy_pnrnet.data.corpus.loading import load_records
from spacy_pnrnet.data.corpus.repair.labels import apply_labels
from spacy_pnrnet.data.corpus.split.parts import PARTS, Split, split_data
from spacy_pnrnet.data.records.options import Misaligned, Options, TokenizerKind
from spacy_pnrnet.errors import InputError

from . import licensed
from .downloads import fetch, list_downloads

CUSTOM = "custom"
Splitter = Callable[[list[Path], Options], Split]
_TEN_PARTS = ["train"] * 8 + ["dev", "test"]
# Without Scope, which groups mentions, and the categories for faulty criteria.
_CHIA_LABELS = (
    *("Condition", "Device", "Drug", "Measurement", "Mood", "Multiplier", "Negation"),
    *("Observation", "Person", "Procedure", "Qualifier", "Reference_point", "Temporal"),
    *("Value", "Visit"),
)


@dataclass(frozen=True, kw_only=True)
class NamedCorpus:
    """Its files are the repository's, or public downloads, or the user's."""

    title: str
    credit: str | None = None
    licence: str | None = None
    lang: str = "en"
    tokenizer: TokenizerKind | None = None
    epochs: int | None = None  # with the `cpu` config; None to fit them to the corpus's size
    folder: str | None = None  # in downloads.tsv
    splitter: Splitter | None = None  # for downloads
    copy: licensed.LicensedCopy | None = None
    is_custom: bool = False

    def fetch(self, assets: Path, data: Path | None = None) -> list[Path]:
        if self.copy:
            return [self.copy.find(data, assets / "downloads")]
        if self.is_custom != (data is not None):
            raise InputError("--vars.corpus custom and --vars.data, your files, go together.")
        if self.folder:
            downloads = tqdm(list_downloads(self.folder), unit=" files", leave=False, disable=None)
            return [fetch(download, assets / "downloads") for download in downloads]
        if data and not data.exists():
            raise InputError(f"{data}: there is no such file or folder.")
        return [data or assets / "sample"]

    def convert(
        self,
        assets: Path,
        output: Path,
        options: Options | None = None,
        data: Path | None = None,
        group_by: str | None = None,
        hold_out: bool = False,
        has_labeller: bool = False,
    ) -> list[Summary]:
        paths = self.fetch(assets, data)
        options = options or Options()
        options = replace(options, tokenizer=options.tokenizer or self.tokenizer)
        if options.partial and not self.is_custom:
            raise InputError(f"{self.title} is complete. --vars.partial is for custom data.")
        if not self.is_custom:
            # Gold stays exact, so that what the tokenizer cannot express is scored as missed.
            options = replace(options, lang=self.lang, misaligned=Misaligned.SPLIT)
            # Its figures are compared with others', so nothing is left to a choice by the data.
            options = replace(options, tokenizer=options.tokenizer or TokenizerKind.STANDARD)
        if self.copy:
            split = self.copy.load(paths[0], assets / "downloads", options)
        elif self.splitter:
            split = self.splitter(paths, options)
        else:
            split = split_data(
                paths[0], options, group_by, hold_out=hold_out, has_labeller=has_labeller
            )
        if not self.is_custom:
            # All its files were annotated alike, whatever labels one of them happens to lack.
            split = {part: [replace(r, source=self.title) for r in split[part]] for part in PARTS}
        return Corpus.of(split, options, paths[0], has_labeller).write(part_files(output), paths)


def get_corpus(name: str) -> NamedCorpus:
    if name not in CORPORA:
        raise InputError(f"Unknown corpus {name!r}. Choose one of {', '.join(CORPORA)}.")
    return CORPORA[name]


def _split_sample(files: list[Path], options: Options) -> Split:
    return {part: load_records([files[0] / f"{part}.jsonl"], options) for part in PARTS}


def _split_genia(format_name: str, files: list[Path], options: Options) -> Split:
    parts = {part: replace(options, format=format_name, part=part) for part in PARTS}
    return {
        part: [record for record in load_records(files, chosen) if not record.skipped]
        for part, chosen in parts.items()
    }


def _split_litbank(files: list[Path], options: Options) -> Split:
    """LitBank has no split. By leading number, each ninth of ten is dev and each tenth test."""
    ordered = sorted(files, key=lambda file: int(file.name.partition("_")[0]))
    return {
        part: load_records(
            [f for i, f in enumerate(ordered) if _TEN_PARTS[i % 10] == part], options
        )
        for part in PARTS
    }


def _split_gum(files: list[Path], options: Options) -> Split:
    """The makers' split, which splits.md lists under a heading for each part."""
    part_of, heading = {}, None
    listing = next(file for file in files if file.name == "splits.md")
    for line in listing.read_text(encoding="utf-8").splitlines():
        if line.startswith("## "):
            heading = line.removeprefix("## ").strip()
        part_of[line.strip(" *")] = heading
    return {
        part: load_records([file for file in files if part_of.get(file.stem) == part], options)
        for part in PARTS
    }


def _split_by_file_name(files: list[Path], options: Options) -> Split:
    records = load_records(files, options)
    return {part: [record for record in records if part in record.path.name] for part in PARTS}


def _split_bc5cdr(files: list[Path], options: Options) -> Split:
    """The folder also has a term list."""
    corpus = {file.name: file for file in files}
    names = zip(PARTS, ("Training", "Development", "Test"), strict=True)
    return {p: load_records([corpus[f"CDR_{n}Set.PubTator.txt.gz"]], options) for p, n in names}


def _split_chia(files: list[Path], options: Options) -> Split:
    """Chia has no split. By trial number, each ninth of ten is dev and each tenth test."""
    records = [record for record in load_records(files, options) if record.path.suffix != ".conf"]
    (records,) = apply_labels({"": records}, replace(options, labels=_CHIA_LABELS)).values()
    trials = sorted({record.path.name.partition("_")[0] for record in records})
    part_of = dict(zip(trials, cycle(_TEN_PARTS)))
    return {p: [r for r in records if part_of[r.path.name.partition("_")[0]] == p] for p in PARTS}


_genia = partial(
    NamedCorpus,
    folder="genia",
    epochs=2,
    title="GENIA 3.02",
    credit="Kim, Ohta, Tateisi and Tsujii 2003. Corpus annotations (c) GENIA Project",
    licence="Annotations CC BY 3.0; the abstracts may be under their publishers' copyright",
)
_ldc = partial(NamedCorpus, licence="The Linguistic Data Consortium's; not redistributable")
CORPORA = {
    "sample": NamedCorpus(
        splitter=_split_sample,
        epochs=5,
        title="The spacy-pnrnet demo corpus",
        credit="Written by a language model, and model-labelled",
        licence="MIT",
    ),
    "genia": _genia(splitter=partial(_split_genia, "genia"), tokenizer=TokenizerKind.FINE),
    "genia-tokens": _genia(splitter=partial(_split_genia, "genia-tokens")),
    "bc5cdr": NamedCorpus(
        folder="bc5cdr",
        splitter=_split_bc5cdr,
        tokenizer=TokenizerKind.FINE,
        epochs=4,
        title="BC5CDR",
        credit="Li et al. 2016. The term list is from Shang et al. 2018",
        licence="Not confirmed: check before you redistribute the corpus or the list",
    ),
    "chia": NamedCorpus(
        folder="chia",
        splitter=_split_chia,
        tokenizer=TokenizerKind.FINE,
        epochs=4,
        title="Chia",
        credit="Kury et al. 2020",
        licence="CC BY 4.0",
    ),
    "litbank": NamedCorpus(
        folder="litbank",
        splitter=_split_litbank,
        epochs=6,
        title="LitBank",
        credit="Bamman, Popat and Shen 2019",
        licence="CC BY 4.0",
    ),
    "gum": NamedCorpus(
        folder="gum",
        splitter=_split_gum,
        epochs=10,
        title="GUM (108 documents)",
        credit="Zeldes 2017, and the annotators named in GUM's licence",
        licence="Annotations CC BY 4.0; the texts are under their sources' licences",
    ),
    "germeval": NamedCorpus(
        folder="germeval",
        splitter=_split_by_file_name,
        lang="de",
        epochs=2,
        title="GermEval 2014",
        credit="Benikova, Biemann and Reznicek 2014",
        licence="CC BY 4.0",
    ),
    "wnut17": NamedCorpus(
        folder="wnut17",
        splitter=_split_by_file_name,
        epochs=4,
        title="WNUT 2017",
        credit="Derczynski, Nichols, van Erp and Limsopatham 2017",
        licence="CC BY 4.0",
    ),
    "ace04": _ldc(copy=licensed.ACE04, epochs=5, title="ACE 2004", credit="Doddington et al. 2004"),
    "ace05": _ldc(copy=licensed.ACE05, epochs=5, title="ACE 2005", credit="Walker et al. 2006"),
    "kbp17": _ldc(copy=licensed.KBP17, epochs=4, title="TAC KBP 2017", credit="Ji et al. 2017"),
    "conll03": NamedCorpus(
        copy=licensed.CONLL03,
        epochs=3,
        title="CoNLL-2003",
        credit="Tjong Kim Sang and De Meulder 2003",
        licence="The texts are Reuters'; not redistributable",
    ),
    CUSTOM: NamedCorpus(is_custom=True, title="custom data"),
}
