import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_pnrnet import Mention
from spacy_pnrnet.evaluation.threshold import sweep_thresholds
from spacy_pnrnet.pipeline.scorer import score_spans

VOCAB = spacy.blank("en").vocab
TANGLED = [(0, 4, "A"), (0, 4, "B"), (1, 3, "A"), (2, 5, "A")]


def make_doc(spans, words="a b c d e", spaces=None):
    doc = Doc(VOCAB, words=words.split(" "), spaces=spaces)
    if spans is not None:
        doc.spans["sc"] = [Span(doc, *span) for span in spans]
    return doc


def prf(*pairs):
    scores = score_spans([Example(predicted, gold) for predicted, gold in pairs])
    return tuple(scores[f"spans_sc_{measure}"] for measure in "prf")


def test_nested_crossing_and_doubly_labelled_spans_each_count():
    assert prf((make_doc(TANGLED), make_doc(TANGLED))) == (1, 1, 1)
    assert prf((make_doc(TANGLED[1:]), make_doc(TANGLED))) == pytest.approx((1, 3 / 4, 6 / 7))


def test_a_prediction_inside_a_gold_token_is_a_false_positive():
    gold = make_doc([(0, 1, "GPE")], "New-York", [False])
    predicted = make_doc([(0, 3, "GPE"), (2, 3, "GPE")], "New - York", [False] * 3)
    assert prf((predicted, gold))[:2] == (0.5, 1)


def test_a_repeated_prediction_is_wrong_and_repeated_gold_counts_once():
    twice = [(0, 1, "A")] * 2
    assert prf((make_doc(twice), make_doc(twice)))[:2] == (0.5, 1)


def test_whitespace_at_a_gold_edge_is_ignored():
    assert prf((make_doc([(1, 2, "A")], "\n a \t"), make_doc([(0, 3, "A")], "\n a \t")))[2] == 1


def test_unannotated_docs_are_skipped_and_empty_groups_are_not(caplog):
    right = (make_doc(TANGLED), make_doc(TANGLED))
    assert prf(right, (make_doc(TANGLED), make_doc(None)))[0] == 1
    assert prf(right, (make_doc(TANGLED), make_doc([])))[0] == 0.5
    assert prf((make_doc(TANGLED), make_doc(None))) == (None, None, None)
    assert "no gold in doc.spans['sc']" in caplog.text


def test_labels_are_scored_apart():
    scores = score_spans([Example(make_doc([(0, 1, "A"), (1, 2, "C")]), make_doc([(0, 1, "A")]))])
    assert {label: row["p"] for label, row in scores["spans_sc_per_type"].items()} == {
        "A": 1,
        "C": 0,
    }


def test_the_sweep_filters_by_score():
    found = [Mention.at(i, i + 1, "A", score=score) for i, score in enumerate([0.9, 0.42, 0.22])]
    results = sweep_thresholds([(found[:2], found)], (0.2, 0.3, 0.5))
    assert [results[t].fscore for t in (0.2, 0.3, 0.5)] == pytest.approx([0.8, 1, 2 / 3])
