import os
import shutil
import string
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy
import pytest
import spacy
import srsly.msgpack
import torch
from hypothesis import settings
from spacy.cli import app
from spacy.lang.en import English
from spacy.training import Corpus, Example
from typer.testing import CliRunner

import spacy_pnrnet.cli  # noqa: F401
from spacy_pnrnet.data.tokenizer import blank

from .helpers import (
    SMALL_CNN,
    TEXTS,
    fit,
    fit_notes,
    initialized,
    piecewise,
    transformer,
    write_files,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The test networks are too small to gain from threads. Subprocesses inherit this.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
# As tests/__init__.py hides CUDA.
torch.backends.mps.is_available = cache(lambda: False)  # PyTorch expects a cached function.
# They are too short for memory to grow, so kernels are kept.
os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = "1024"

# srsly searches every installed package for its plugins each time that it packs a span group,
# which would be half of the time of the tests on corpora.
for plugins in (srsly.msgpack.msgpack_encoders, srsly.msgpack.msgpack_decoders):
    plugins.get_all = cache(plugins.get_all)


def pytest_collection_modifyitems(items):
    """Long files first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "bulk", "datasets"))
    items.sort(key=lambda item: item.path.name != "test_second_device.py")


@pytest.fixture(scope="session", autouse=True)
def shared_tokenizers():
    """Building one takes longer than most conversions here. These modules only cut text with it."""
    rules = English.Defaults.tokenizer_exceptions

    @cache
    def shared(*arguments, **options):
        with pytest.MonkeyPatch.context() as whole:
            whole.setattr(English.Defaults, "tokenizer_exceptions", rules)
            return blank(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        for module in (
            "api",
            "data.corpus.alignment",
            "data.corpus.convert",
            "training.data_check",
        ):
            patch.setattr(import_module(f"spacy_pnrnet.{module}"), "blank", shared)
        yield


@pytest.fixture(autouse=True)
def few_tokenizer_exceptions(request, monkeypatch):
    """Most of the time of making or loading a pipeline goes to contractions and emoticons.

    The texts that the toy pipelines see have none.
    """
    toys = ("pipeline", "training", "workflow", "bulk", "optimize", "encoders", "evaluation")
    toys += ("redaction",)
    if request.path.parent.name in toys:
        rules = English.Defaults.tokenizer_exceptions
        kept = {text: rule for text, rule in rules.items() if text[-1] in ".\n\t \xa0"}
        monkeypatch.setattr(English.Defaults, "tokenizer_exceptions", kept)


@pytest.fixture(scope="session")
def trained():
    """A pipeline that knows helpers.MARKED by heart. Tests must not change it."""
    return fit(initialized())


@pytest.fixture(scope="session")
def trained_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained")
    trained.to_disk(path)
    return path


@pytest.fixture(scope="session")
def clinical():
    """As `trained`, on helpers.NOTES."""
    return fit_notes()


@pytest.fixture(scope="session")
def clinical_path(clinical, tmp_path_factory):
    path = tmp_path_factory.mktemp("clinical")
    clinical.to_disk(path)
    return path


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT that reads 48 wordpieces at most."""
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("tiny bert")
    words = sorted({word.strip(".").lower() for text in TEXTS for word in text.split()})
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *letters, *words]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, model_max_length=48).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=48,
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tuned_bert(tiny_bert):
    """As `trained`, on `tiny_bert`, which reads each sentence alone."""
    return fit(initialized({"tok2vec": piecewise(transformer(tiny_bert), piece_words=1)}))


@pytest.fixture(scope="session")
def tagger_and_vectors(tmp_path_factory):
    """Like spaCy's trained pipelines: vectors, and a tagger that listens to a tok2vec."""
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("england", numpy.ones(6, dtype="float32"))
    nlp.add_pipe("tok2vec", config={"model": SMALL_CNN})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
    nlp.add_pipe("tagger", config={"model": {"tok2vec": listener}})
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("a b"), {"tags": ["DT", "NN"]})])
    path = tmp_path_factory.mktemp("tagger")
    nlp.to_disk(path)
    return path


@pytest.fixture
def spacy_cli():
    """Runs a `spacy` command in this process, and checks how it ended."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def corpora():
    if not (folder := os.environ.get("PNRNET_CORPORA")):
        pytest.skip("PNRNET_CORPORA does not name a folder of the real corpora")
    return Path(folder)


@pytest.fixture(scope="module")
def without_transformers(tmp_path_factory):
    """New processes do not find spacy-transformers' plugin, for the rest of a module."""
    shadow = {"spacy_transformers-0.dist-info/METADATA": "Name: spacy-transformers\nVersion: 0\n"}
    folder = write_files(tmp_path_factory.mktemp("shadow"), shadow)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture
def presidio(monkeypatch):
    """From where scripts/test.py installs it."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path(sys.prefix, "presidio"))])
    pytest.importorskip("presidio_analyzer")


@pytest.fixture(scope="session")
def english():
    return spacy.blank("en")


@pytest.fixture
def convert(spacy_cli, english, tmp_path):
    """Converts a file's content, or a folder's by name.

    Returns what was printed, and the examples that spaCy's reader makes of the output.
    """

    def run(content, *options, name="input.jsonl", fails=False):
        source, output = tmp_path / "in", tmp_path / "out/gold.spacy"
        for folder in (source, output.parent):
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(content, dict):
            write_files(source, content)
        else:
            source = write_files(source, {name: content}) / name
        printed = spacy_cli("pnrnet", "convert", source, output, *options, fails=fails)
        assert output.parent.exists() != fails
        return printed, None if fails else list(Corpus(output)(english))

    return run
