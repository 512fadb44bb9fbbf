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
assert "sc" in pnr.train(docs, config="cpu", encoder=bert, epochs=2)(TEXTS[0]).spans
"""


@pytest.mark.skipif(
    not os.environ.get("PNRNET_TEST_OLDEST"),
    reason="it downloads a second PyTorch; set PNRNET_TEST_OLDEST=1",
)
def test_the_oldest_requirements_load_and_train(trained_path, tiny_bert, tmp_path):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    oldest = [line.replace(">=", "==") for line in setup["options"]["install_requires"].split()]
    builder = venv.EnvBuilder(with_pip=True)
    builder.create(tmp_path)
    python = builder.ensure_directories(tmp_path).env_exe
    pip = [python, "-m", "pip", "install", "--no-compile"]
    if sys.platform == "linux":
        install_cpu_torch(pip, next(line for line in oldest if line.startswith("torch==")))
    subprocess.run([*pip, "-e", ROOT, *oldest], check=True)
    subprocess.run([python, "-c", CODE, trained_path, tiny_bert], check=True, cwd=ROOT)
