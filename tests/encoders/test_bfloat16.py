"""Without the instructions, PyTorch computes bfloat16 slowly but alike, so these run anywhere."""

import pickle

import numpy
import pytest
import spacy
import torch

from spacy_pnrnet.model.backend import linear

from ..helpers import GOLD, TEXTS, encoder_of, fit, found, scored, word_vectors
from .test_pretrained import pipeline


@pytest.fixture(autouse=True)
def has_instructions(monkeypatch):
    monkeypatch.setattr(linear, "cpu_has_bfloat16", lambda: True)


@pytest.mark.parametrize("text", [TEXTS[0], "Ana's  mill,\n(Peru)! 😀 \u200b 北京", "xyzzy " * 70])
def test_each_word_gets_nearly_its_float_vector_whatever_the_batch(tiny_bert, text):
    exact, nlp = word_vectors(pipeline(tiny_bert), [text]), pipeline(tiny_bert, bfloat16=True)
    alone, together = word_vectors(nlp, [text]), word_vectors(nlp, [*TEXTS, text])
    assert 1e-6 < numpy.abs(alone - exact).max() < 0.02
    numpy.testing.assert_array_equal(together[-len(alone) :], alone)


def test_other_processors_and_switching_it_off_give_the_float_result(tiny_bert, monkeypatch):
    expected = scored(pipeline(tiny_bert)(TEXTS[0]))
    switched, elsewhere = (pipeline(tiny_bert, bfloat16=True) for _ in range(2))
    encoder_of(switched).set_bfloat16(False)
    assert scored(switched(TEXTS[0])) == expected != scored(elsewhere(TEXTS[0]))
    monkeypatch.setattr(linear, "cpu_has_bfloat16", lambda: False)
    assert scored(elsewhere(TEXTS[0])) == expected


def test_it_learns_tags_with_its_newest_weights_and_is_saved(tiny_bert, tmp_path):
    nlp = pipeline(tiny_bert, bfloat16=True)
    nlp(TEXTS[0])
    fit(nlp, steps=150).to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert scored(copy(TEXTS[0])) == scored(nlp(TEXTS[0]))
    nlp.get_pipe("pnrnet").threshold = 0.5
    assert found(nlp(TEXTS[0])) == GOLD[0]


@pytest.mark.parametrize("has_bias", [True, False])
@torch.no_grad()
def test_a_large_product_in_float32_is_pytorchs_own(has_bias):
    model, states = (
        torch.nn.Sequential(torch.nn.Linear(256, 256, has_bias)),
        torch.randn(40, 3, 256),
    )
    expected = model(states.transpose(0, 1))
    linear.use_cpu_linear(model)
    torch.testing.assert_close(model(states.transpose(0, 1)), expected)
