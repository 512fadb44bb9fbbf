"""Mixed precision, as far as a CPU can show it."""

import math
import warnings

import pytest
import spacy
import torch
from thinc.api import PyTorchShim

from spacy_pnrnet.encoders import transformer
from spacy_pnrnet.encoders.piecewise import find_transformer
from spacy_pnrnet.errors import InputError

from ..helpers import ROOT, TEXTS, fit, make_examples, scored
from .test_pretrained import node_of, pipeline


def in_half_precision(monkeypatch):
    """What Thinc does on CUDA."""
    for name in ("predict", "begin_update"):
        half = torch.autocast("cpu", torch.float16)(getattr(PyTorchShim, name))
        monkeypatch.setattr(PyTorchShim, name, half)


def test_an_overflow_is_done_again_in_float32(tiny_bert, monkeypatch):
    nlp = pipeline(tiny_bert, transformer_config={"hidden_dropout_prob": 0.0})
    bert = node_of(nlp).transformer
    bert.encoder.layer[0].attention.self.dropout.p = 0.0
    # The largest number in half precision is 65,504.
    bert.encoder.layer[0].intermediate.dense.bias.data.fill_(1e5)
    spans, losses = scored(nlp(TEXTS[0])), nlp.update(make_examples(nlp), sgd=False)
    in_half_precision(monkeypatch)
    assert spans and scored(nlp(TEXTS[0])) == spans
    assert nlp.update(make_examples(nlp), sgd=False) == pytest.approx(losses)


def test_numbers_that_stay_bad_skip_the_step_and_stop_tagging(tiny_bert):
    nlp = pipeline(tiny_bert)
    node_of(nlp).transformer.encoder.layer[0].output.dense.bias.data.fill_(math.inf)
    pipe = nlp.get_pipe("pnrnet")
    before = pipe.model.shims[0].to_bytes()
    fit(nlp, steps=1)
    assert pipe.model.shims[0].to_bytes() == before
    assert node_of(nlp).transformer.get_input_embeddings().weight.isfinite().all()
    with pytest.raises(InputError, match="not finite"):
        nlp(TEXTS[0])


def test_a_mixed_precision_pipeline_tags_and_learns_on_a_cpu(tiny_bert, tmp_path):
    scaler = {"init_scale": 256, "enabled": True}
    pipeline(tiny_bert, mixed_precision=True, grad_scaler_config=scaler).to_disk(tmp_path)
    nlp, plain = spacy.load(tmp_path), pipeline(tiny_bert)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*CUDA")
        assert scored(nlp(TEXTS[0])) == pytest.approx(scored(plain(TEXTS[0])))
    table = node_of(nlp).transformer.get_input_embeddings()
    before = table.weight.detach().clone()
    fit(nlp, steps=1)
    assert (table.weight - before).abs().max().item() == pytest.approx(0.005, rel=0.05)
    assert "mixed_precision = true" in nlp.config.to_str()


@pytest.mark.parametrize("name", ["gpu", "paper"])
def test_the_shipped_configs_gradient_scaler_takes_a_step(name, monkeypatch):
    config = spacy.util.load_config(ROOT / f"configs/{name}.cfg", interpolate=True)
    monkeypatch.setattr(transformer, "get_torch_default_device", lambda: torch.device("cuda"))
    model = spacy.registry.resolve({"it": config["components"]["pnrnet"]["model"]["tok2vec"]})["it"]
    scaler = find_transformer(model).layers[0].shims[0]._grad_scaler
    scaler._found_inf = True
    scaler.update()
    assert scaler._scale.item() == 128
