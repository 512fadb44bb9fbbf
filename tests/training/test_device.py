"""What the workflow and the set-up scripts do on machines unlike this one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest
import spacy
import torch
from thinc import compat
from thinc.api import NumpyOps, PyTorchGradScaler, get_current_ops, set_current_ops, use_ops

from scripts import environment
from spacy_pnrnet import InputError
from spacy_pnrnet.encoders.piecewise import find_transformer
from spacy_pnrnet.model import optimizer
from spacy_pnrnet.pipeline import device
from spacy_pnrnet.pipeline.loading import load_pipeline
from spacy_pnrnet.workflow.job import Job

from ..helpers import (
    GOLD,
    ROOT,
    TEXTS,
    accumulated_norm,
    found,
    initialized,
    piecewise,
    transformer,
)


@pytest.mark.parametrize(
    ("card", "torch_cuda", "torch_works", "cupy", "config", "advice"),
    [
        (False, None, False, False, "cpu", None),
        (True, "13.0", True, True, "gpu", None),
        (True, "13.0", True, False, "cpu", 'pip install --upgrade "cupy-cuda13x'),
        (True, None, False, False, "cpu", "CPU build"),
        (True, "12.8", False, False, "cpu", "driver"),
    ],
)
def test_auto_follows_the_device(monkeypatch, card, torch_cuda, torch_works, cupy, config, advice):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(device, "has_nvidia_card", lambda: card)
    monkeypatch.setattr(torch.version, "cuda", torch_cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: torch_works)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "a card")
    monkeypatch.setattr(compat, "has_cupy_gpu", cupy)
    chosen = device.choose_device()
    assert Job.resolve("sample", None, chosen).config_path.stem == config
    assert chosen.advice is None if advice is None else advice in chosen.advice


def test_an_amd_card_is_not_called_nvidias(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "6.4")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(compat, "has_cupy_gpu", False)
    advice = device.choose_device().advice
    assert "ROCm" in advice and "NVIDIA" not in advice and "CUDA" not in advice


def test_a_gpu_that_is_asked_for_gets_the_same_diagnosis(monkeypatch, trained_path):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(compat, "has_torch_mps_gpu", False)
    with pytest.raises(InputError, match="--gpu-id 0: this PyTorch is a CPU build"):
        load_pipeline(trained_path, 0)


def test_the_cpu_can_be_chosen_after_a_gpu():
    with use_ops("numpy"):
        set_current_ops(NumpyOps("gpu"))
        device.select_device(-1)
        assert get_current_ops().device_type == "cpu"


def test_a_new_thread_encodes_with_the_pipelines_own_ops(trained_path):
    nlp, seen = spacy.load(trained_path), []
    model = nlp.get_pipe("pnrnet").model
    model.ops, encode = NumpyOps("gpu"), model.layers[0]._func
    model.layers[0]._func = lambda *a, **k: seen.append(get_current_ops()) or encode(*a, **k)
    with ThreadPoolExecutor(1) as pool:
        assert found(pool.submit(nlp, TEXTS[0]).result()) == GOLD[0] and seen == [model.ops]
        assert pool.submit(get_current_ops).result().device_type == "cpu"


def test_scaled_gradients_accumulate_as_unscaled_ones_do(tiny_bert, monkeypatch):
    # Thinc's scaler refuses a tensor that is not on a card.
    monkeypatch.setattr(PyTorchGradScaler, "_scale_tensor", lambda s, t, *_: t.mul_(s._scale))
    norms = []
    for is_scaled in (False, True):
        nlp = initialized({"tok2vec": piecewise(transformer(tiny_bert))})
        shim = find_transformer(nlp.get_pipe("pnrnet").model).layers[0].shims[0]
        shim._grad_scaler = PyTorchGradScaler(is_scaled, init_scale=256.0)
        norms.append(accumulated_norm(nlp))
    assert norms[1] == pytest.approx(norms[0], rel=1e-3)


def test_adams_restored_state_follows_its_weights(monkeypatch):
    given = []
    monkeypatch.setattr(optimizer, "adam", lambda *lists, **_: given.extend(chain(*lists)))
    adam, weights = optimizer.FusedAdam(0.1, 0), torch.zeros(2, device="meta")
    adam.states[1, "w"], weights.grad = [torch.zeros(2)] * 3, weights.clone()
    adam.update_all({(1, "w"): weights}, lr_scale=1)
    assert len(given) == 5 and {each.device.type for each in given} == {"meta"}


@pytest.mark.parametrize("card", [False, True])
def test_set_up_installs_cpu_torch_or_cupy(monkeypatch, tmp_path, card):
    commands = []

    def record(command, **options):
        commands.append(" ".join(command))
        return subprocess.CompletedProcess(command, 0, stdout="12.8\n")

    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setattr(environment, "has_nvidia_card", lambda: card)
    monkeypatch.setattr(environment.venv.EnvBuilder, "create", lambda *arguments: None)
    monkeypatch.setattr(subprocess, "run", record)
    monkeypatch.setattr(sys, "platform", "linux")
    environment.install("dev")
    assert any("cupy-cuda12x" in command for command in commands) == card
    assert any("/whl/cpu" in command for command in commands) != card


def test_set_up_refuses_an_old_python(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"3\.11 or later"):
        patch.setattr(sys, "version_info", (3, 10, 0))
        environment.install("dev")
