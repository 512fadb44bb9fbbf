"""Mixed precision. A CPU has autocast and a gradient scaler too, so the same code runs here."""

import math

import pytest
import spacy
import torch

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.model.backend import devices
from spacy_pnrnet.model.thinc_model import get_shim

from ..helpers import (
    GOLD,
    ROOT,
    TEXTS,
    encoder_of,
    fit,
    found,
    gradients,
    initialized,
    make_examples,
    scored,
)
from .test_pretrained import pipeline

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def on_a_card_with(dtype, monkeypatch):
    monkeypatch.setattr(devices, "half_precision", lambda device: dtype)


def shim_of(nlp):
    return get_shim(nlp.get_pipe("pnrnet").model)


@pytest.mark.parametrize(("card", "dtype"), [((7, 5), torch.float16), ((9, 0), torch.bfloat16)])
def test_a_t4_gets_float16_and_an_h100_bfloat16(card, dtype, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: card)
    assert devices.half_precision(torch.device("cuda")) == dtype
    assert devices.half_precision(torch.device("cpu")) is None


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["gpu", "paper"])
def test_the_shipped_configs_encoder_learns_in_half_precision(name, dtype, tiny_bert, monkeypatch):
    on_a_card_with(dtype, monkeypatch)
    chosen = {"vars.encoder": str(tiny_bert)}
    config = spacy.util.load_config(ROOT / f"configs/{name}.cfg", chosen, interpolate=True)
    tok2vec = config["components"]["pnrnet"]["model"]["tok2vec"]
    tok2vec["encoder"]["bfloat16"] = False  # which a card ignores
    nlp, seen = initialized({"tok2vec": tok2vec}), set()
    layer = encoder_of(nlp).transformer.encoder.layer[0].output.dense
    layer.register_forward_hook(lambda layer, inputs, output: seen.add(output.dtype))
    assert found(fit(nlp, steps=80)(TEXTS[0])) == GOLD[0] and seen == {dtype}
    assert shim_of(nlp)._scaler.is_enabled() == (dtype == torch.float16)


def test_scaled_gradients_accumulate_and_an_overflow_only_lowers_the_scale(tiny_bert, monkeypatch):
    def accumulate(**settings):
        nlp = pipeline(tiny_bert, transformer_config=NO_DROPOUT, **settings)
        for example in make_examples(nlp):
            nlp.update([example], sgd=False)
        return nlp, float(torch.nn.utils.get_total_norm(gradients(nlp).values()))

    on_a_card_with(torch.float16, monkeypatch)
    _, plain = accumulate()
    _, scaled = accumulate(mixed_precision=True, grad_scaler_config={"init_scale": 16})
    assert scaled == pytest.approx(16 * plain, rel=0.02)
    nlp, norm = accumulate(mixed_precision=True, grad_scaler_config={"init_scale": 2**30})
    before = shim_of(nlp).to_bytes()
    nlp.get_pipe("pnrnet").finish_update(nlp.create_optimizer())
    assert not math.isfinite(norm) and shim_of(nlp).to_bytes() == before
    assert shim_of(nlp)._scaler.get_scale() == 2**29


def test_an_overflow_is_done_again_in_float32(tiny_bert, monkeypatch):
    nlp = pipeline(tiny_bert, transformer_config=NO_DROPOUT, mixed_precision=True)
    # The largest number in float16 is 65,504.
    encoder_of(nlp).transformer.encoder.layer[0].intermediate.dense.bias.data.fill_(1e5)
    spans, losses = scored(nlp(TEXTS[0])), nlp.update(make_examples(nlp), sgd=False)
    on_a_card_with(torch.float16, monkeypatch)
    assert spans and scored(nlp(TEXTS[0])) == spans
    assert nlp.update(make_examples(nlp), sgd=False) == pytest.approx(losses)


def test_a_loss_that_is_not_finite_is_named_and_changes_no_weight(tiny_bert, caplog):
    nlp = pipeline(tiny_bert)
    encoder_of(nlp).transformer.encoder.layer[0].output.dense.bias.data.fill_(math.inf)
    before = shim_of(nlp).to_bytes()
    fit(nlp, steps=1)
    assert shim_of(nlp).to_bytes() == before and "its loss is not finite" in caplog.text
    with pytest.raises(InputError, match="not finite"):
        nlp(TEXTS[0])


def test_a_gradient_that_is_not_finite_changes_no_weight(tiny_bert):
    nlp = pipeline(tiny_bert)
    shim_of(nlp).network.span_classifier.bias.register_hook(lambda gradient: gradient * math.nan)
    before = shim_of(nlp).to_bytes()
    assert shim_of(fit(nlp, steps=1)).to_bytes() == before


def test_a_mixed_precision_pipeline_tags_and_learns_on_a_cpu(tiny_bert, tmp_path):
    scaler = {"init_scale": 256, "enabled": True}
    pipeline(tiny_bert, mixed_precision=True, grad_scaler_config=scaler).to_disk(tmp_path)
    nlp, plain = spacy.load(tmp_path), pipeline(tiny_bert)
    assert scored(nlp(TEXTS[0])) == pytest.approx(scored(plain(TEXTS[0])))
    table = encoder_of(nlp).transformer.get_input_embeddings()
    before = table.weight.detach().clone()
    fit(nlp, steps=1)
    assert (table.weight - before).abs().max().item() == pytest.approx(0.005, rel=0.05)
