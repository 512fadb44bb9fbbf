"""Whole pipelines and corpora that a release wrote still open, and give what they gave.

Each release has a folder here, which make.py wrote with that release's code.
"""

import re
import socket
from pathlib import Path
from zipfile import ZipFile

import pytest
import spacy
import srsly
from spacy.training import Corpus

from spacy_pnrnet.annotations.span_groups import gold_mentions
from spacy_pnrnet.encoders.onnx import FORMAT_VERSION as ONNX_VERSION

from ..helpers import GOLD, TEXTS

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/files.zip"))
# CPUs round int8's sums differently.
TOLERANCES = {"transformer": 1e-4, "optimized": 0.02}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    """What the release gave. Its files are in the current folder, and the network is cut off."""
    with ZipFile(request.param / "files.zip") as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: pytest.fail(f"It looked up {a}."))
    return srsly.read_json(request.param / "expected.json")


def describe(doc):
    spans = [[span.start_char, span.end_char, span.label_] for span in doc.spans["sc"]]
    return [token.text for token in doc], spans


@pytest.mark.parametrize("name", TOLERANCES)
def test_a_pipeline_gives_the_same_tokens_spans_and_scores(name, expected):
    docs = spacy.load(name).pipe(each["text"] for each in expected[name])
    for doc, each in zip(docs, expected[name], strict=True):
        assert describe(doc) == (each["words"], each["spans"])
        scores = list(doc.spans["sc"].attrs["scores"])
        assert scores == pytest.approx(each["scores"], abs=TOLERANCES[name])
    assert [set(map(tuple, each["spans"])) for each in expected[name][: len(TEXTS)]] == GOLD


def test_a_corpus_gives_the_same_gold(expected):
    docs = [example.reference for example in Corpus("corpus/gold.spacy")(spacy.blank("en"))]
    for doc, each in zip(docs, expected["corpus"], strict=True):
        assert describe(doc) == (each["words"], each["spans"])
        found = sorted((m.fragments, m.label, m.score) for m in gold_mentions(doc, "sc"))
        assert found == sorted((((a, b),), label, None) for a, b, label in each["spans"])


def test_a_corpus_is_checked_with_its_recorded_tokenizer(expected, spacy_cli):
    printed = spacy_cli("pnrnet", "check", "corpus/gold.spacy")
    assert re.search(r"With an edge inside a token +0\n", printed)
    assert re.search(rf"Entities +{expected['evaluate']['gold']}\b", printed)


def test_a_corpus_scores_the_same(expected, spacy_cli):
    spacy_cli("pnrnet", "evaluate", "transformer", "corpus/gold.spacy", "--output", "scores.json")
    scores = srsly.read_json("scores.json")["overall"]
    assert {key: scores[key] for key in expected["evaluate"]} == pytest.approx(expected["evaluate"])


def test_every_onnx_version_has_a_pipeline():
    versions = set()
    for release in RELEASES:
        with ZipFile(release / "files.zip") as archive:
            shims = srsly.msgpack_loads(archive.read("optimized/pnrnet/model"))["shims"]
        messages = [srsly.msgpack_loads(shim) for node in shims for shim in node]
        versions.update(each["format_version"] for each in messages if "export" in each)
    assert versions == set(range(1, ONNX_VERSION + 1))
