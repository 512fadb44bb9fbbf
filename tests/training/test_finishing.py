"""What is chosen on dev once the network has been fitted."""

from dataclasses import replace

import pytest
import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.evaluation.platt import fit_calibration
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.recipe import Facts, Recipe
from spacy_pnrnet.training.stages.dev_scores import DevSet
from spacy_pnrnet.training.stages.finishing import choose_proposal_score, finish, undo_finish

from ..helpers import GOLD, TEXTS, found, initialized, make_example, make_examples

SETTING = "components.pnrnet.model.min_proposal_score"
RECIPE = Recipe.of(Facts(words=100, dev_mentions=10), TrainOptions())
at = pnr.Mention.at


@pytest.fixture
def nlp(trained_path):
    return spacy.load(trained_path)


def dev_of(nlp):
    return DevSet([example.reference for example in make_examples(nlp)], [], None)


def least(nlp):
    value = get_shim(nlp.get_pipe("pnrnet").model).settings.min_proposal_score
    assert nlp.config["components"]["pnrnet"]["model"]["min_proposal_score"] == value
    return value


@pytest.mark.parametrize(("candidates", "chosen"), [((1.0, 1e-5, 1e-6), 1e-5), ((1.0,), 0)])
def test_the_highest_proposal_score_that_loses_nothing_is_kept(nlp, candidates, chosen):
    dev = dev_of(nlp)
    _, recorded = choose_proposal_score(nlp, dev, dev.evaluate(nlp), candidates)
    assert least(nlp) == (recorded or 0) == chosen
    assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD


@pytest.mark.parametrize("model", [{"form": "paper"}, {"min_proposal_score": 0.2}])
def test_the_papers_form_and_what_the_user_set_stay(model):
    nlp = initialized(model)
    dev = dev_of(nlp)
    choose_proposal_score(nlp, dev, dev.evaluate(nlp), [1e-9])
    assert least(nlp) == model.get("min_proposal_score", 0)


@pytest.mark.parametrize(("chosen", "expected"), [(0.01, 0), (None, 0.01)])
def test_fine_tuning_forgets_only_what_training_chose(trained_path, chosen, expected):
    base = spacy.load(trained_path, config={SETTING: 0.01})
    base.meta["training"] = {"min_proposal_score": chosen}
    undo_finish(base, RECIPE)
    assert least(base) == expected


@pytest.mark.parametrize(("marked", "is_kept"), [("[ORG BoE]", True), ("BoE", False)])
def test_abbreviations_are_followed_only_if_dev_gains(nlp, monkeypatch, marked, is_kept):
    gold = make_example(nlp, f"The [ORG Bank of England] ({marked}) spoke.").reference
    pipe = nlp.get_pipe("pnrnet")
    (bank,) = [s for s in pipe.predict([nlp.make_doc(TEXTS[0])])[0] if s.label == "ORG"]
    monkeypatch.setattr(type(pipe), "predict", lambda self, docs: [[bank] for _ in docs])
    dev = DevSet([gold], [], None)
    finish(nlp, dev, dev.evaluate(nlp), replace(RECIPE, abbreviations=True))
    assert ("pnrnet_abbreviations" in nlp.pipe_names) == is_kept
    assert dev.evaluate(nlp).value == 1


def test_calibration_says_how_often_a_score_is_right():
    # Of the mentions that score 0.9, six in ten are right, and of those that score 0.5, two.
    found = [at(i, i + 1, "A", score=0.9 if i < 100 else 0.5) for i in range(200)]
    calibration = fit_calibration([(found[:60] + found[100:120], found)])
    assert (calibration(0.9), calibration(0.5)) == pytest.approx((0.6, 0.2), abs=0.01)
    assert fit_calibration([(found, found)]) is None


def test_calibration_changes_the_scores_and_not_the_mentions(nlp):
    # Dev lacks one mention that the pipeline is sure of.
    dev = dev_of(nlp)
    dev.docs[1].spans["sc"] = list(dev.docs[1].spans["sc"])[1:]
    before = pnr.mentions(nlp(TEXTS[0]))
    finish(nlp, dev, dev.evaluate(nlp), replace(RECIPE, calibrate=True))
    assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD
    assert max(m.score for m in pnr.mentions(nlp(TEXTS[0]))) < max(m.score for m in before)
