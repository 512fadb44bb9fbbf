import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from thinc.api import Config

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.evaluation.threshold import lowered_threshold
from spacy_pnrnet.pipeline.recognizer.calibration import Calibration
from spacy_pnrnet.pipeline.recognizer.decisions import read_thresholds
from spacy_pnrnet.pipeline.recognizer.nesting_rules import NestingRules

from ..helpers import TEXTS, add_pnrnet, scored

TEXT = " ".join(TEXTS).replace(".", "")


def load(path, thresholds):
    return spacy.load(path, config={"components.pnrnet.label_thresholds": thresholds})


def test_labels_thresholds_filter_what_the_lowest_finds(trained_path, tmp_path):
    thresholds = {"PER": 0.0, "GPE": 1.0}
    nlp = load(trained_path, thresholds)
    pipe = nlp.get_pipe("pnrnet")
    pipe.shape = NestingRules()
    with lowered_threshold(pipe, 0):
        every = scored(nlp(TEXT))
    expected = {key: s for key, s in every.items() if s >= thresholds.get(key[2], 0.4)}
    assert expected.keys() - {key for key, score in every.items() if score >= 0.4}
    assert any(label == "GPE" and 0.4 <= score < 1 for (*_, label), score in every.items())
    assert scored(nlp(TEXT)) == expected
    nlp.to_disk(tmp_path)
    assert scored(spacy.load(tmp_path)(TEXT)) == expected


def test_an_unknown_label_or_a_wrong_number_is_refused(trained_path):
    with pytest.raises(InputError, match=r"label_thresholds.*'PERSON'.*FAC, GPE, ORG, PER"):
        load(trained_path, {"PERSON": 0.1})
    with pytest.raises(InputError, match=r"label_thresholds.*'PER', 5"):
        add_pnrnet(spacy.blank("en"), label_thresholds={"PER": 5})


def test_labels_that_cannot_be_a_configs_keys_are_given_as_pairs():
    saved = Config({"pipe": {"label_thresholds": [["CL:01", 0.1], ["a=b", 0.2]]}}).to_str()
    setting = Config().from_str(saved)["pipe"]["label_thresholds"]
    assert read_thresholds(0, setting) == {"CL:01": 0.1, "a=b": 0.2}


def test_calibration_comes_before_the_threshold_and_is_saved(trained_path, tmp_path):
    nlp = spacy.load(trained_path)
    pipe, calibration = nlp.get_pipe("pnrnet"), Calibration(0.5, 4.0)
    untouched = pipe.to_bytes()
    with lowered_threshold(pipe, 0):
        raw = scored(nlp(TEXT))
    pipe.calibration = calibration
    nlp.to_disk(tmp_path)
    expected = {key: calibration(s) for key, s in raw.items() if calibration(s) >= 0.4}
    assert min(raw[key] for key in expected) < 0.1
    assert scored(spacy.load(tmp_path)(TEXT)) == expected
    assert pipe.from_bytes(untouched).calibration is None


def test_calibration_is_platts():
    assert Calibration(2, 0)(0.75) == pytest.approx(0.9)
    assert Calibration(1, -1.0986123)(0.75) == pytest.approx(0.5)
    with pytest.raises(InputError, match="slope above 0"):
        Calibration(-1, 0)


@given(st.floats(0.05, 50), st.floats(-20, 20), st.floats(0, 1, width=32))
def test_no_score_that_would_reach_the_threshold_is_cut_early(slope, bias, score):
    calibration = Calibration(slope, bias)
    assert calibration.lowest_raw(calibration(score)) <= score
