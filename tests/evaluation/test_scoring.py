"""What a score counts, and how sure it is."""

from dataclasses import replace

import numpy
import pytest
import spacy
import srsly
from scipy.stats import bootstrap

import spacy_pnrnet as pnr
from spacy_pnrnet.data.corpus.loading import load_data
from spacy_pnrnet.data.records.options import Options
from spacy_pnrnet.evaluation.bootstrap import f1_interval
from spacy_pnrnet.evaluation.breakdown import Breakdown
from spacy_pnrnet.evaluation.curves import Curves
from spacy_pnrnet.evaluation.score_tables import format_scores
from spacy_pnrnet.evaluation.scoring import evaluate_pooled, score_look_up
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.pipeline.scorer import score_spans

from ..helpers import (
    GOLD,
    MARKED,
    TEXTS,
    gold_doc,
    make_example,
    write_corpus,
    write_export,
    write_files,
)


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
    assert "includes 5 that the pipeline was trained" in spacy_cli(
        "pnrnet", "evaluate", trained_path, data
    )
    write_export(data / "new.jsonl", range(2))
    printed = spacy_cli("pnrnet", "evaluate", trained_path, data)
    assert "Scored 2 documents. Left out 5 that the pipeline was trained on, itself" in printed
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
    assert f1_interval([*counts[:5].tolist(), *[(0, 0, 0)] * 9]) is None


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
    write_export(tmp_path / "a.jsonl", range(9), MARKED[1:3])
    assert "chance" not in spacy_cli(*command)
    write_export(tmp_path / "a.jsonl", range(12), [MARKED[2], *[MARKED[1]] * 11])
    assert "could be chance" in spacy_cli(*command)
    write_export(tmp_path / "a.jsonl", range(40), MARKED[1:3])
    assert "unlikely to be chance" in spacy_cli(*command, "--output", tmp_path / "s.json")
    compared = srsly.read_json(tmp_path / "s.json")["compared"]
    assert compared["gain"] == pytest.approx(4 / 7 - 2 / 6)
    assert compared["gain_interval"][0] < compared["gain"] < compared["gain_interval"][1]


def test_look_up_is_scored_beside_the_pipeline_on_the_same_documents():
    nlp, baseline = ruler("Lima", "Peru"), ruler("Lima", "today")
    docs = [make_example(nlp, marked).reference for marked in MARKED[1:3]]
    assert pnr.evaluate(nlp, docs)["look_up"] is None
    scores = pnr.evaluate(nlp, docs, look_up=lambda doc: pnr.mentions(baseline(doc)))
    assert scores["look_up"]["overall"]["f"] == pytest.approx(2 / 7)
    assert scores["look_up"]["gain"] == pytest.approx(2 / 7) and not scores["f1_interval"]
    printed = " ".join(format_scores(scores).split())
    assert "GPE 2 100.00 100.00 100.00 50.00" in printed and "chance" not in printed


def test_look_up_alone_is_scored_with_each_document_left_out():
    nlp, lexicon = spacy.blank("en"), Lexicon()
    marked = ["In [GPE Lima]", "To [GPE Lima]", "In [GPE Oslo]"]
    lexicon.add_gold(docs := [make_example(nlp, each).reference for each in marked])
    overall = score_look_up(lexicon, docs)["overall"]
    assert (overall["p"], overall["r"]) == (1, 2 / 3) and not score_look_up(lexicon, [nlp("Lima")])


def test_a_pipeline_with_a_lexicon_is_set_against_its_own_look_up(trained, monkeypatch):
    lexicon, doc = Lexicon(), make_example(trained, "[GPE Lima] or [GPE Oslo]").reference
    lexicon.add_gold([make_example(trained, MARKED[1]).reference])
    monkeypatch.setattr(type(trained.get_pipe("pnrnet")), "lexicon", lexicon)
    assert pnr.evaluate(trained, [doc])["look_up"]["overall"]["r"] == 0.5


def test_several_pipelines_pool_into_one_score(tmp_path):
    records = load_data(write_export(tmp_path / "a.jsonl", range(8), MARKED[1:3]), Options())
    trials = [(ruler("Lima"), records[:4], None), (ruler("Lima", "Peru"), records[4:], None)]
    scores = evaluate_pooled(iter(trials), tmp_path, title="Folds", scored_on="folds")
    assert (scores["documents"], scores["by_label"]["GPE"]["r"]) == (8, 6 / 8)
    assert scores["f1_interval"][0] < scores["overall"]["f"] < scores["f1_interval"][1]
    assert "line 1 (id 0)" in (page := (tmp_path / "report.html").read_text()) and "line 8" in page


def test_ids_are_scored_on_found_mentions_and_end_to_end():
    def linked(*ids):
        return [
            pnr.Mention.at(2 * n, 2 * n + 1, "X", kb_id=None if kb_id == "?" else kb_id)
            for n, kb_id in enumerate(ids)
            if kb_id
        ]

    # Right, wrong, not given, missed, spurious, and gold that has none.
    nlp, text = spacy.blank("xx"), "a b c d e f"
    gold, found = linked("A", "B", "C", "D", "", "?"), linked("A", "Z", "?", "", "E", "F")
    reference, scores = gold_doc(nlp, text, gold), Breakdown()
    scores.add(reference, gold, found)
    ids = scores.to_dict()["ids"]
    assert (ids["on_found"]["p"], ids["on_found"]["r"]) == (1 / 2, 1 / 3)
    assert (ids["end_to_end"]["p"], ids["end_to_end"]["r"], ids["gold_without_id"]) == (
        1 / 3,
        1 / 4,
        1,
    )
    example = spacy.training.Example(gold_doc(nlp, text, found), reference)
    assert score_spans([example])["spans_sc_ids_f"] == pytest.approx(2 / 7)
    example.predicted = gold_doc(nlp, text, [replace(m, kb_id=None) for m in found])
    assert "spans_sc_ids_f" not in score_spans([example])


def test_curves_and_calibration():
    given = [(0, 0.95), (1, 0.91), (2, 0.5), (3, None)]
    found = [pnr.Mention.at(n, n + 1, "X", score=score) for n, score in given]
    curves = Curves()
    curves.add([found[0], found[2], found[3], pnr.Mention.at(8, 9, "X")], found)
    points = [(1, 1, 1 / 4), (0.94, 1, 2 / 4), (0.9, 2 / 3, 2 / 4), (0.5, 3 / 4, 3 / 4)]
    assert curves.by_label() == {"X": points}
    assert curves.calibration() == [(0.5, 1, 1), (pytest.approx(0.93), 0.5, 2)]


def test_gold_whose_labels_differ_from_the_pipelines_in_case_is_asked_about(trained):
    docs = [doc := trained.make_doc(TEXTS[1])]
    doc.spans["sc"] = [doc.char_span(a, b, label.replace("GPE", "Gpe")) for a, b, label in GOLD[1]]
    with pytest.raises(pnr.InputError, match="--labels Gpe=GPE if"):
        pnr.evaluate(trained, docs)
    assert pnr.evaluate(trained, docs, labels="Gpe=GPE")["overall"]["f"] == 1
    assert pnr.evaluate(trained, docs, labels="Gpe=Gpe")["by_label"]["Gpe"]["f"] == 0
