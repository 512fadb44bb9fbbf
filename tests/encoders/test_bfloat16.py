"""Without the instructions, PyTorch computes bfloat16 slowly but alike, so these run anywhere."""

import pickle

import numpy
import pytest
import spacy
import torch
import transformers

from spacy_pnrnet.model.backend import cpu_layers
from spacy_pnrnet.model.encoders.word_encoder import PieceBatch

from ..helpers import GOLD, TEXTS, encoder_of, fit, found, scored, word_vectors
from .test_pretrained import SIZES, pipeline


@pytest.fixture(autouse=True)
def has_instructions(monkeypatch):
    monkeypatch.setattr(cpu_layers, "cpu_has_bfloat16", lambda: True)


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
    monkeypatch.setattr(cpu_layers, "cpu_has_bfloat16", lambda: False)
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
    cpu_layers.use_cpu_layers(model)
    torch.testing.assert_close(model(states.transpose(0, 1)), expected)


@pytest.mark.parametrize(("outputs", "is_rounded"), [(256, True), (32, False)])
def test_a_wide_layer_of_the_network_is_rounded_in_training_only(outputs, is_rounded):
    model, states = torch.nn.Sequential(torch.nn.Linear(256, outputs)), torch.randn(600, 256)
    expected = model(states)
    cpu_layers.use_cpu_layers(model, train_in_bfloat16=True)
    error = (model.train()(states) - expected).abs().max()
    assert (1e-4 < error < 0.05) if is_rounded else error == 0
    torch.testing.assert_close(model.eval()(states), expected)


@pytest.mark.parametrize("bfloat16", [True, False])
def test_the_encoders_setting_decides_the_precision_of_training(tiny_bert, bfloat16):
    nlp, dtypes = pipeline(tiny_bert, bfloat16=bfloat16), set()
    layer = encoder_of(nlp).transformer.encoder.layer[0].intermediate
    layer.register_forward_hook(lambda module, inputs, output: dtypes.add(output.dtype))
    fit(nlp, steps=1)
    assert dtypes == {torch.bfloat16 if bfloat16 else torch.float32}


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_at_every_place_and_keeps_the_mean(share):
    dropout, ones = cpu_layers.CpuDropout(share), torch.ones(4, 50_001, requires_grad=True)
    torch.manual_seed(0)
    result = dropout(ones.T)
    result.sum().backward()
    assert (result == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)
    assert result.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert torch.equal(ones.grad.T, result) and not torch.equal(result, dropout(ones.T))
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "mpnet", "modernbert"])
def test_padding_stays_hidden_from_the_attention_of_training(kind, tiny_bert, tmp_path):
    config = transformers.AutoConfig.for_model(
        kind, **SIZES | {"vocab_size": 500}, initializer_range=0.3, pad_token_id=0
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    encoder = encoder_of(pipeline(tmp_path, bfloat16=True))
    ids, device = numpy.arange(5, 45).reshape(2, 20), torch.device("cpu")
    batch = PieceBatch(ids, numpy.arange(20) < numpy.array([[20], [4]]), ids, ids)
    expected = encoder.read(batch, device, exact=False)[1, :4]
    encoder.train().transformer.eval()  # With no dropout.
    assert encoder.transformer.config._attn_implementation == "eager"
    masked, unmasked = (
        (encoder.read(each, device, exact=False)[1, :4] - expected).abs().max()
        for each in (batch, batch._replace(mask=None))
    )
    assert masked < unmasked / 5
