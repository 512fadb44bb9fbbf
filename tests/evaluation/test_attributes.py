from dataclasses import replace

import pytest
import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.deploy.optimize.comparison import compare
from spacy_pnrnet.model.thinc_model import get_shim

from ..helpers import NOTES, gold_doc, mention_in

LIMBS, CHEST, FEVER, FAILURE = NOTES


def test_rows_for_gaps_and_for_each_value(clinical, clinical_path, spacy_cli, tmp_path):
    negated = {"Assertion": "Negated"}
    gold = {
        # One that is found with its value, and one that is missed by its fragments.
        LIMBS: [mention_in(LIMBS, "upper|pain", "Condition", **negated), NOTES[LIMBS][1]],
        # One that is found without it.
        CHEST: [replace(NOTES[CHEST][0], attributes=negated), NOTES[CHEST][1]],
        FAILURE: NOTES[FAILURE],
    }
    pnr.write([gold_doc(clinical, *note) for note in gold.items()], tmp_path / "gold.jsonl")
    scores = pnr.evaluate(clinical, tmp_path / "gold.jsonl")
    assert scores["overall"]["f"] == pytest.approx(5 / 6)
    assert scores["discontinuous"]["f"] == pytest.approx(2 / 3)
    rows = scores["by_attribute"]["Assertion=Negated"]
    assert (rows["on_found"]["p"], rows["on_found"]["r"]) == (1, 0.5)
    assert (rows["end_to_end"]["p"], rows["end_to_end"]["r"]) == pytest.approx((1 / 2, 1 / 3))
    printed = " ".join(
        spacy_cli("pnrnet", "evaluate", clinical_path, tmp_path / "gold.jsonl").split()
    )
    assert "discontinuous 3 66.67" in printed
    assert "Assertion=Negated 3 100.00 50.00 66.67 40.00" in printed


def test_gold_without_an_attribute_does_not_score_it(clinical):
    scores = pnr.evaluate(
        clinical, [gold_doc(clinical, CHEST, NOTES[CHEST]), gold_doc(clinical, LIMBS, [])]
    )
    assert list(scores["by_attribute"]) == ["Past"]


def test_explain_shows_gaps_and_attributes(clinical_path, spacy_cli):
    printed = spacy_cli("pnrnet", "explain", clinical_path, LIMBS)
    assert "upper … limb pain" in printed and "kept, Assertion=Negated" in printed


def test_optimize_counts_a_changed_attribute(clinical, clinical_path):
    changed = spacy.load(clinical_path)
    network = get_shim(changed.get_pipe("pnrnet").model).network
    network.state_dict()["heads.attributes.bias"][0] += 100
    comparison = compare(clinical, changed, [gold_doc(clinical, LIMBS, NOTES[LIMBS])])
    assert comparison.agreement == pytest.approx(2 / 3)
    assert comparison.f1 == pytest.approx((100, 200 / 3))
