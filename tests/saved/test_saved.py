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
from spacy.lang.en import English
from spacy.training import Corpus

from spacy_pnrnet import Mention, mentions, redact
from spacy_pnrnet.data.annotations.span_groups import get_coverage, gold_mentions
from spacy_pnrnet.model.encoders.onnx import FORMAT_VERSION as ONNX_VERSION

from ..helpers import GOLD, TEXTS, facts
from ..redaction.conftest import DOUBT

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/files.zip"))
# CPUs round int8's sums differently.
TOLERANCES = {"optimized": 0.02}
TOLERANCES |= dict.fromkeys(("transformer", "notes", "terms", "redactor", "spancat"), 1e-4)
RECORDED = {release: srsly.read_json(release / "expected.json") for release in RELEASES}


def having(name):
    return [release for release in RELEASES if name in RECORDED[release]]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path_factory):
    with ZipFile(request.param / "files.zip") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"))
    return folder, RECORDED[request.param]


@pytest.fixture
def expected(release, monkeypatch):
    """What the release gave. Its files are in the current folder, and the network is cut off."""
    monkeypatch.chdir(release[0])
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: pytest.fail(f"It looked up {a}."))
    # They are slow to build, and a saved tokenizer brings its own.
    monkeypatch.setattr(English.Defaults, "tokenizer_exceptions", {})
    return release[1]


def as_mentions(spans):
    return [Mention(tuple(map(tuple, s["fragments"])), s["label"], s["attributes"]) for s in spans]


def describe(doc):
    spans = [[span.start_char, span.end_char, span.label_] for span in doc.spans["sc"]]
    return [token.text for token in doc], spans


@pytest.mark.parametrize(
    ("release", "name"),
    [pytest.param(r, name, id=f"{r.name}-{name}") for name in TOLERANCES for r in having(name)],
    indirect=["release"],
)
def test_a_pipeline_gives_the_same_tokens_spans_and_scores(name, expected):
    docs = spacy.load(name).pipe(each["text"] for each in expected[name])
    for doc, each in zip(docs, expected[name], strict=True):
        assert describe(doc) == (each["words"], each["spans"])
        scores = [mention.score for mention in mentions(doc)]
        assert scores == pytest.approx(each["scores"], abs=TOLERANCES[name])
        if "mentions" in each:
            assert facts(mentions(doc)) == facts(as_mentions(each["mentions"]))
        if "ids" in each:
            assert [mention.kb_id for mention in mentions(doc)] == each["ids"]
    if name in ("transformer", "optimized"):
        assert [set(map(tuple, each["spans"])) for each in expected[name][: len(TEXTS)]] == GOLD


@pytest.mark.filterwarnings("error:This redaction")
@pytest.mark.parametrize("release", having("redactor"), indirect=True, ids=lambda path: path.name)
def test_a_redactor_keeps_its_certified_recall(expected):
    assert redact(spacy.load("redactor")(DOUBT)) == "[PER] saw [GPE]. Yes"


@pytest.mark.parametrize("release", having("partial"), indirect=True, ids=lambda path: path.name)
def test_a_corpus_keeps_its_coverage_attributes_and_gaps(expected):
    docs = [example.reference for example in Corpus("corpus/partial.spacy")(spacy.blank("en"))]
    for doc, line in zip(docs, expected["partial"], strict=True):
        assert facts(gold_mentions(doc, "sc")) == facts(as_mentions(line["spans"]))
        coverage, given = get_coverage(doc), line["gold_coverage"]
        assert coverage.partial == given.get("partial", False)
        assert [[m.start, m.end, m.label] for m in coverage.rejected] == given.get("rejected", [])
        for name in ("labels", "attributes"):
            assert getattr(coverage, name) == (set(given[name]) if name in given else None)


def test_a_corpus_gives_the_same_gold(expected):
    docs = [example.reference for example in Corpus("corpus/gold.spacy")(spacy.blank("en"))]
    for doc, each in zip(docs, expected["corpus"], strict=True):
        assert describe(doc) == (each["words"], each["spans"])
        found = sorted((m.fragments, m.label, m.score) for m in gold_mentions(doc, "sc"))
        assert found == sorted((((a, b),), label, None) for a, b, label in each["spans"])


def test_a_corpus_is_checked_with_its_recorded_tokenizer(expected, spacy_cli):
    printed = spacy_cli("pnrnet", "check", "corpus/gold.spacy")
    assert re.search(r"With an edge inside a token +0\n", printed)
    count = sum(len(each["spans"]) for each in expected["corpus"])
    assert re.search(rf"Entities +{count}\b", printed)


def test_a_corpus_scores_the_same(expected, spacy_cli):
    spacy_cli("pnrnet", "evaluate", "transformer", "corpus/gold.spacy", "--output", "scores.json")
    scores = srsly.read_json("scores.json")["overall"]
    assert {key: scores[key] for key in expected["evaluate"]} == pytest.approx(expected["evaluate"])


@pytest.mark.parametrize("name", ["transformer", "optimized"])
def test_a_pipeline_is_saved_again_in_todays_format(name, expected, tmp_path):
    spacy.load(name).to_disk(tmp_path)
    docs = spacy.load(tmp_path).pipe(each["text"] for each in expected[name])
    assert [describe(doc)[1] for doc in docs] == [each["spans"] for each in expected[name]]


def test_every_onnx_version_has_a_pipeline():
    versions = set()
    for release in RELEASES:
        with ZipFile(release / "files.zip") as archive:
            shims = srsly.msgpack_loads(archive.read("optimized/pnrnet/model"))["shims"]
        messages = [srsly.msgpack_loads(shim) for node in shims for shim in node]
        messages += [srsly.msgpack_loads(each["encoder"]) for each in messages if "encoder" in each]
        versions.update(each["format_version"] for each in messages if "export" in each)
    assert versions == set(range(1, ONNX_VERSION + 1))
