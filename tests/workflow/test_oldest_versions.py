import configparser
import os
import subprocess
import venv

import pytest

from ..helpers import ROOT

CODE = """
import sys, spacy
from tests.helpers import *
new = fit(initialized({"tok2vec": piecewise(transformer(sys.argv[2]), piece_words=1)}))
for nlp in (spacy.load(sys.argv[1]), new):
    assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD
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
    subprocess.run(
        [python, "-m", "pip", "install", "--no-compile", "-e", ROOT, *oldest], check=True
    )
    subprocess.run([python, "-c", CODE, trained_path, tiny_bert], check=True, cwd=ROOT)
