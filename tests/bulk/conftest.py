import json

import pytest

from ..helpers import TEXTS


def write_records(path, count):
    records = [{"id": i, "text": f"{TEXTS[i % 5]} Case w{i}."} for i in range(count)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return records


def read_lines(path):
    files = sorted(path.glob("part-*")) if path.is_dir() else [path]
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


@pytest.fixture
def predict(spacy_cli, trained_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **options):
        return spacy_cli("pnrnet", "predict", trained_path, *arguments, **options)

    return run
