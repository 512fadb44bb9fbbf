"""What `convert` and `check` print, and the formats that `convert` writes."""

import json

import pytest

import spacy_pnrnet as pnr

SPANS = [[0, 3, "PER"], [5, 8, "PER"], [10, 13, "PER"], [15, 18, "PER"], [24, 28, "GPE"]]


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(json.dumps({"text": "Ana, Ana, Ben, Eva left Lima.", "spans": SPANS}))
    return path


def test_samples_are_printed_and_not_saved(spacy_cli, source, tmp_path):
    for arguments in (["check", source], ["convert", source, tmp_path / "out.spacy"]):
        assert "GPE: 'Lima'\n  PER: 'Ana', 'Ben', 'Eva'\n" in spacy_cli("pnrnet", *arguments)
    assert "Lima" not in (tmp_path / "out.report.json").read_text()


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out --output-format brat"])
def test_other_formats(spacy_cli, source, tmp_path, output):
    name, *options = output.split()
    command = ["pnrnet", "convert", source, tmp_path / name, *options]
    spacy_cli(*command)
    (doc,) = pnr.read(tmp_path / name)
    assert [[m.start, m.end, m.label] for m in pnr.mentions(doc)] == SPANS
    assert "--force" in spacy_cli(*command, fails=True)
    spacy_cli(*command, "--force")


def test_the_input_is_never_replaced(spacy_cli, source):
    before = source.read_bytes()
    spacy_cli("pnrnet", "convert", source, source, "--force", fails=True)
    assert source.read_bytes() == before
