import pytest
import spacy

import spacy_pnrnet as pnr

from ..helpers import MARKED, SMALL, write_export

# Training has this sentence with a place in one text of four, so the network doubts that place.
DOUBTFUL = [*MARKED, "[PER Bo] saw [GPE Oslo].", *["[PER Bo] saw Oslo."] * 3]
SURE = [*MARKED, *["[PER Bo] saw [GPE Oslo]."] * 4]
TRAINING = SMALL | {"min_recall": 0.95, "redact": "PER,GPE", "overrides": {**SMALL["overrides"]}}
TRAINING["overrides"]["recipe.threshold"] = 0.6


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
