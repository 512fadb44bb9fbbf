import shutil

import pytest
import spacy
import srsly
from spacy.training import Corpus


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.fixture
def convert(spacy_cli, tmp_path):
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
        return printed, None if fails else list(Corpus(output)(spacy.blank("en")))

    return run


def gold(example):
    return [(span.text, span.label_) for span in example.reference.spans["sc"]]


def report(tmp_path):
    changes = srsly.read_json(tmp_path / "out/gold.report.json")["changes"]
    return [change["change"] for change in changes]
