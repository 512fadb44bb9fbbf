from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from thinc.api import require_cpu, require_gpu
from thinc.compat import has_cupy_gpu

from spacy_pnrnet.pipeline.loading import load_pipeline

from ..helpers import (
    GOLD,
    TEXTS,
    accumulated_norm,
    fit,
    found,
    initialized,
    piecewise,
    scored,
    transformer,
)

pytestmark = pytest.mark.skipif(
    not (has_cupy_gpu and torch.cuda.is_available()), reason="needs a CUDA GPU and CuPy"
)


@pytest.fixture(autouse=True)
def back_to_the_cpu():
    yield
    require_cpu()


@pytest.mark.parametrize("encoder", ["cnn", "bert in mixed precision"])
def test_trains_on_the_gpu_and_loads_on_the_cpu(encoder, tiny_bert, tmp_path):
    require_gpu()
    model = {"char_width": 8}
    if encoder != "cnn":
        half = {"mixed_precision": True, "grad_scaler_config": {"init_scale": 256}}
        model["tok2vec"] = piecewise({**transformer(tiny_bert), **half})
    nlp = fit(initialized(model), steps=200)
    assert nlp.get_pipe("pnrnet").model.shims[0].device.type == "cuda"
    assert [found(doc) for doc in nlp.pipe(TEXTS[:3])] == GOLD[:3]
    nlp.to_disk(tmp_path)
    require_cpu()
    assert [found(doc) for doc in spacy.load(tmp_path).pipe(TEXTS[:3])] == GOLD[:3]


def test_a_cpu_model_gives_the_same_on_the_gpu_in_any_thread(trained, trained_path):
    expected = pytest.approx(scored(trained(TEXTS[0])), abs=1e-2)
    require_gpu()
    nlp = spacy.load(trained_path)
    # First, since memory that the main thread had pooled would hide a wrong allocation.
    with ThreadPoolExecutor(1) as pool:
        assert scored(pool.submit(nlp, TEXTS[0]).result()) == expected
    assert scored(nlp(TEXTS[0])) == expected


def test_mixed_precision_accumulates_every_parts_gradient(tiny_bert):
    require_gpu()
    half = {"mixed_precision": True, "grad_scaler_config": {"init_scale": 16.0}}
    whole, mixed = (
        accumulated_norm(initialized({"tok2vec": piecewise(transformer(tiny_bert) | more)}))
        for more in ({}, half)
    )
    assert mixed == pytest.approx(whole, rel=0.1)


def test_the_cpu_can_be_chosen_after_the_gpu(trained_path):
    pipes = [load_pipeline(trained_path, gpu_id).get_pipe("pnrnet") for gpu_id in (0, -1)]
    assert [pipe.model.shims[0].device.type for pipe in pipes] == ["cuda", "cpu"]
