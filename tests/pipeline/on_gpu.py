"""Run by test_gpu.py, in a process that can see the card."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from thinc.api import get_current_ops, require_cpu, require_gpu
from thinc.compat import has_cupy_gpu

import spacy_pnrnet as pnr
from spacy_pnrnet.model.backend import devices
from spacy_pnrnet.pipeline.device import using_device

from ..helpers import GOLD, TEXTS, fit, found, initialized, piecewise, scored, transformer


def device_of(nlp):
    return nlp.get_pipe("pnrnet").model.shims[0].device.type


@pytest.mark.parametrize("encoder", ["cnn", "mixed precision", "float16"])
def test_trains_on_the_gpu_and_loads_on_the_cpu(encoder, tiny_bert, tmp_path, monkeypatch):
    model = {"char_width": 8}
    if encoder != "cnn":
        half = {"mixed_precision": True, "grad_scaler_config": {"init_scale": 256}}
        model["tok2vec"] = piecewise(transformer(tiny_bert) | half)
    if encoder == "float16":
        monkeypatch.setattr(
            devices, "half_precision", lambda d: torch.float16 if d.type == "cuda" else None
        )
    with using_device(0):
        nlp = fit(initialized(model), steps=200)
    assert device_of(nlp) == "cuda" and [found(doc) for doc in nlp.pipe(TEXTS[:3])] == GOLD[:3]
    nlp.to_disk(tmp_path)
    assert [found(doc) for doc in spacy.load(tmp_path).pipe(TEXTS[:3])] == GOLD[:3]


def test_load_leaves_the_process_on_the_cpu(trained_path):
    assert [device_of(pnr.load(trained_path, i)) for i in (None, -1)] == ["cuda", "cpu"]
    assert get_current_ops().device_type == device_of(spacy.load(trained_path)) == "cpu"


@pytest.mark.skipif(not has_cupy_gpu, reason="needs CuPy")
def test_after_require_gpu_it_gives_the_same_in_any_thread(trained, trained_path, request):
    expected = pytest.approx(scored(trained(TEXTS[0])), abs=1e-2)
    request.addfinalizer(require_cpu)
    require_gpu()
    nlp = spacy.load(trained_path)
    # First, since memory that the main thread had pooled would hide a wrong allocation.
    with ThreadPoolExecutor(1) as pool:
        assert scored(pool.submit(nlp, TEXTS[0]).result()) == expected
    assert device_of(nlp) == "cuda" and scored(nlp(TEXTS[0])) == expected
    assert found(fit(initialized())(TEXTS[0])) == GOLD[0]
