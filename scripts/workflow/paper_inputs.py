"""The encoder and word vectors that the paper uses on each corpus, from its section 3.1."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.training.configs import read_config
from spacy_pnrnet.training.options import TrainOptions

from ..corpora.downloads import local_folders


class PaperInputs(NamedTuple):
    encoder: str
    width: int
    vectors_file: str
    vectors_title: str


_GLOVE = ("glove.6B.100d.txt", "Stanford's 100-dimensional GloVe vectors")
_BIO = ("PubMed-shuffle-win-30.bin", "the BioWordVec vectors of Chiu et al. 2016")
_NEWS = PaperInputs("google-bert/bert-large-cased", 1024, *_GLOVE)
_GENIA = PaperInputs("dmis-lab/biobert-large-cased-v1.1", 1024, *_BIO)
PAPER_INPUTS = {
    **dict.fromkeys(("ace04", "ace05", "conll03"), _NEWS),
    **dict.fromkeys(("genia", "genia-tokens"), _GENIA),
    "kbp17": PaperInputs("google-bert/bert-base-cased", 768, *_GLOVE),
}


def with_paper_inputs(options: TrainOptions, corpus: str, config: Path | None) -> TrainOptions:
    """For a config with the paper's inputs, fill in those that the user has not named."""
    inputs = PAPER_INPUTS.get(corpus)
    if options.base or not (inputs and config and "tagger" in read_config(config)["paths"]):
        return options
    if not options.encoder:
        overrides = {"components.pnrnet.model.width": inputs.width, **(options.overrides or {})}
        options = replace(options, encoder=inputs.encoder, overrides=overrides)
    return replace(options, vectors=options.vectors or _find_vectors(inputs))


def _find_vectors(inputs: PaperInputs) -> Path:
    roots = local_folders(Path("assets", "downloads"))
    paths = [root / "vectors" / inputs.vectors_file for root in roots]
    for path in filter(Path.is_file, paths):
        return path
    raise InputError(
        f"On this corpus the paper uses {inputs.vectors_title}. Save them as {paths[-1]}, or name "
        "a file of vectors, or a pipeline that has them, with --vars.vectors."
    )
