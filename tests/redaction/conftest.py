import pytest
import spacy

import spacy_pnrnet as pnr

from ..helpers import MARKED, SMALL, write_export

# Training has this sentence with a place in one text of four, so the network doubts that place.
# "Yes" keeps each text's number out of its sight, so that it cannot tell the texts apart.
DOUBTFUL = [*MARKED, "[PER Bo] saw [GPE Oslo]. Yes", *["[PER Bo] saw Oslo. Yes"] * 3]
SURE = [*MARKED, *["[PER Bo] saw [GPE Oslo]. Yes"] * 4]
DOUBT = "Bo saw Oslo. Yes"
TRAINING = SMALL | {"min_recall": 0.95, "redact": "PER,GPE", "overrides": {**SMALL["overrides"]}}
# Dev would choose a checkpoint and a threshold at which the place is found anyway.
TRAINING["overrides"] |= {"recipe.threshold": 0.6, "recipe.checkpoints": 1}


@pytest.fixture(scope="package")
def redactor_path(tmp_path_factory):
    """The folder also has all.jsonl and dev.jsonl."""
    folder = tmp_path_factory.mktemp("redactor")
    data = write_export(folder / "all.jsonl", range(72), DOUBTFUL)
    dev = write_export(folder / "dev.jsonl", range(100, 208), SURE)
    pnr.train(data, folder / "model", dev=dev, **TRAINING)
    return folder / "model"


@pytest.fixture(scope="package")
def redactor(redactor_path):
    return spacy.load(redactor_path)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
