"""Without the instructions, PyTorch computes bfloat16 slowly but alike, so these run anywhere."""

import pickle

import numpy
import pytest
import spacy

from spacy_pnrnet.encoders import bfloat16

from ..helpers import GOLD, TEXTS, fit, found, scored
from .test_pretrained import pipeline


@pytest.fixture(autouse=True)
def has_instructions(monkeypatch):
    monkeypatch.setattr(bfloat16, "cpu_has_bfloat16", lambda: True)


def encode(nlp, texts):
    encoder = nlp.get_pipe("pnrnet").model.get_ref("tok2vec")
    return encoder.predict([nlp.make_doc(text) for text in texts])


@pytest.mark.parametrize("text", [TEXTS[0], "Ana's  mill,\n(Peru)! 😀 \u200b 北京", "xyzzy " * 70])
def test_each_word_gets_nearly_its_float_vector_whatever_the_batch(tiny_bert, text):
    (exact,), nlp = encode(pipeline(tiny_bert), [text]), pipeline(tiny_bert, bfloat16=True)
    (alone,), together = encode(nlp, [text]), encode(nlp, [*TEXTS, text])
    assert 1e-6 < numpy.abs(alone - exact).max() < 0.02
    numpy.testing.assert_array_equal(together[-1], alone)


def test_other_processors_and_use_float32_give_the_float_result(tiny_bert, monkeypatch):
    expected = scored(pipeline(tiny_bert)(TEXTS[0]))
    switched, elsewhere = (pipeline(tiny_bert, bfloat16=True) for _ in range(2))
    bfloat16.use_float32(switched.get_pipe("pnrnet").model)
    assert scored(switched(TEXTS[0])) == expected != scored(elsewhere(TEXTS[0]))
    monkeypatch.setattr(bfloat16, "cpu_has_bfloat16", lambda: False)
    assert scored(elsewhere(TEXTS[0])) == expected


def test_it_learns_tags_with_its_newest_weights_and_is_saved(tiny_bert, tmp_path):
    nlp = pipeline(tiny_bert, bfloat16=True)
    nlp(TEXTS[0])
    fit(nlp, steps=150).to_disk(tmp_path)
    for copy in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert scored(copy(TEXTS[0])) == scored(nlp(TEXTS[0]))
    nlp.get_pipe("pnrnet").threshold = 0.5
    assert found(nlp(TEXTS[0])) == GOLD[0]
