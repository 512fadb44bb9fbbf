import json
from functools import partial

import pytest
import spacy

from ..helpers import TEXTS


def write_records(path, count):
    records = [{"id": i, "text": f"{TEXTS[i % 5]} Case w{i}."} for i in range(count)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return records


def read_lines(path):
    files = sorted(path.glob("part-*")) if path.is_dir() else [path]
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


@pytest.fixture(scope="session")
def loaded(trained_path):
    return spacy.load(trained_path)


@pytest.fixture
def run_loaded(spacy_cli, trained_path, loaded, tmp_path, monkeypatch):
    """Runs a command on `trained`, which this process loads only once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("spacy_pnrnet.deploy.tagger.load_pipeline", lambda *arguments: loaded)
    pipe = loaded.get_pipe("pnrnet")
    monkeypatch.setattr(pipe, "threshold", pipe.threshold)  # A command may set it.

    def run(command, *arguments, **options):
        return spacy_cli("pnrnet", command, trained_path, *arguments, **options)

    return run


@pytest.fixture
def predict(run_loaded):
    return partial(run_loaded, "predict")
