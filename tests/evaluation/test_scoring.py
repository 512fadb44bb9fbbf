"""What a score counts, and how sure it is."""

import numpy
import pytest
import spacy
import srsly
from scipy.stats import bootstrap

import spacy_pnrnet as pnr
from spacy_pnrnet.evaluation.bootstrap import f1_interval

from ..helpers import MARKED, TEXTS, write_corpus, write_export, write_files


def ruler(*patterns):
    nlp = spacy.blank("en")
    pipe = nlp.add_pipe("span_ruler", config={"spans_key": "sc"})
    pipe.add_patterns([{"label": "GPE", "pattern": pattern} for pattern in patterns])
    return nlp


@pytest.mark.parametrize("policy", ["widen", "drop", "split"])
def test_gold_that_conversion_changed_counts_as_missed(spacy_cli, tmp_path, policy):
    lines = ["T1\tGPE 0 4\tLima", "T2\tGPE 9 12\tPer", "T3\tGPE 0 4;9 13\tLima Peru"]
    write_files(tmp_path / "in", {"a.txt": "Lima and Peru", "a.ann": "\n".join(lines)})
    spacy_cli("pnrnet", "convert", tmp_path / "in", tmp_path / "a.spacy", "--misaligned", policy)
    nlp = ruler("Lima", "Peru", "Lima and Peru")
    for data in ("in", "a.spacy"):
        overall = pnr.evaluate(nlp, tmp_path / data)["overall"]
        assert (overall["gold"], overall["r"], overall["p"]) == (3, 1 / 3, 1 / 3)
    examples = list(spacy.training.Corpus(tmp_path / "a.spacy")(nlp))
    for example in examples:
        example.predicted = nlp(example.predicted)
    scorer = spacy.registry.scorers.get("spacy_pnrnet.scorer.v1")()
    assert scorer(examples)["spans_sc_r"] == 1 / 3


def test_documents_that_were_trained_on_are_left_out_or_named(spacy_cli, trained_path, tmp_path):
    (data := tmp_path / "gold").mkdir()
    write_corpus(data / "seen.spacy")
    assert "trained on 5 of them" in spacy_cli("pnrnet", "evaluate", trained_path, data)
    write_export(data / "new.jsonl", range(2))
    printed = spacy_cli("pnrnet", "evaluate", trained_path, data)
    assert "Scored 2 documents. Left out 5 that the pipeline was trained on." in printed
    assert pnr.evaluate(trained_path, data, include_trained=True)["documents"] == 7
    saved = b"".join(file.read_bytes() for file in (trained_path / "pnrnet").iterdir())
    assert TEXTS[0].encode() not in saved


def test_the_interval_is_scipys():
    counts = numpy.random.default_rng(1).integers(0, 9, (30, 3))

    def f1(right, wrong, missed):
        return 2 * right.sum() / (2 * right.sum() + wrong.sum() + missed.sum())

    reference = bootstrap(tuple(counts.T), f1, paired=True, method="percentile", rng=0)
    expected = reference.confidence_interval
    assert f1_interval(counts.tolist()) == pytest.approx(list(expected), abs=0.01)
    assert f1_interval(counts[:1].tolist()) is None


def test_a_comparison_tells_a_real_gain_from_chance(spacy_cli, tmp_path):
    ruler("Lima", "Peru").to_disk(tmp_path / "both")
    ruler("Lima").to_disk(tmp_path / "one")
    command = (
        "pnrnet",
        "evaluate",
        tmp_path / "both",
        tmp_path / "a.jsonl",
        "--compare",
        tmp_path / "one",
    )
    write_export(tmp_path / "a.jsonl", range(2), MARKED[1:3])
    assert "could be chance" in spacy_cli(*command)
    write_export(tmp_path / "a.jsonl", range(40), MARKED[1:3])
    assert "unlikely to be chance" in spacy_cli(*command, "--output", tmp_path / "s.json")
    compared = srsly.read_json(tmp_path / "s.json")["compared"]
    assert compared["gain"] == pytest.approx(4 / 7 - 2 / 6)
    assert compared["gain_interval"][0] < compared["gain"] < compared["gain_interval"][1]
