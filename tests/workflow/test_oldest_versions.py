"""The lower bounds in setup.cfg are true, without the extras and with them."""

import configparser
import os
import subprocess
import sys
import venv

import pytest

from scripts.environment import install_cpu_torch

from ..helpers import ROOT

# The shipped configs bring our own optimizer, reader and batcher, which `fit` does not use.
CODE = """
import sys, spacy, spacy_pnrnet as pnr
from tests.helpers import *
_, saved, bert = sys.argv
docs = [example.reference for example in make_examples(spacy.blank("en"))]
cnn = pnr.train(docs, config="cnn", epochs=200, overrides=SMALL["overrides"])
new = fit(initialized({"tok2vec": piecewise(transformer(bert), piece_words=1)}))
for nlp in (spacy.load(saved), cnn, new):
    assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD
assert found(pnr.train(docs, config="cpu", encoder=bert)(TEXTS[0]))
"""
EXTRAS = ["onnx", "ray", "inception", "plot", "workflow"]
# The tests that use them.
TESTS = [
    "tests/optimize/test_optimize.py",
    "tests/redaction/test_redactor.py",
    "tests/formats/test_layers.py",
    "tests/workflow/test_length_plot.py",
    "tests/datasets/test_downloads.py",
    "tests/training/test_sharing.py",
]

pytestmark = pytest.mark.skipif(
    not os.environ.get("PNRNET_TEST_OLDEST"),
    reason="it downloads other versions of PyTorch; set PNRNET_TEST_OLDEST=1",
)


def install_oldest(folder, extras=(), tools=()):
    """Returns the Python of a new environment. An extra's bound replaces the package's own."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = [setup["options"]["install_requires"]]
    lists += [setup["options.extras_require"][extra] for extra in extras]
    oldest = {line.partition(">=")[0]: line.replace(">=", "==") for line in " ".join(lists).split()}
    builder = venv.EnvBuilder(with_pip=True)
    builder.create(folder)
    python = builder.ensure_directories(folder).env_exe
    pip = [python, "-m", "pip", "install", "--no-compile"]
    if sys.platform == "linux":
        install_cpu_torch(pip, oldest["torch"])
    subprocess.run([*pip, "-e", ROOT, *oldest.values(), *tools], check=True)
    return python


def test_the_oldest_requirements_load_and_train(trained_path, tiny_bert, tmp_path):
    python = install_oldest(tmp_path)
    subprocess.run([python, "-c", CODE, trained_path, tiny_bert], check=True, cwd=ROOT)


def test_the_oldest_extras_pass_their_tests(tmp_path):
    python = install_oldest(tmp_path, EXTRAS, ["pytest", "hypothesis", "psutil"])
    subprocess.run([python, "-m", "pytest", "-q", *TESTS], check=True, cwd=ROOT)
