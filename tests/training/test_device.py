"""What the workflow and the set-up scripts do on machines unlike this one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from thinc.api import NumpyOps, get_current_ops, set_current_ops, use_ops

import spacy_pnrnet as pnr
from scripts import environment
from scripts.workflow.job import Job
from spacy_pnrnet import InputError
from spacy_pnrnet.pipeline import device

from ..helpers import GOLD, ROOT, TEXTS, found


@pytest.mark.parametrize(
    ("machine", "config", "said"),
    [
        ({}, "cpu", "CPU"),
        ({"card": True, "cuda": "13.0", "works": True}, "gpu", "GPU 0 (a card)"),
        ({"mps": True}, "gpu", "GPU 0 (mps)"),
        ({"card": True}, "cpu", "CPU build"),
        ({"card": True, "cuda": "12.8"}, "cpu", "driver"),
    ],
)
def test_auto_follows_the_device_and_needs_no_cupy(monkeypatch, machine, config, said):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(device, "has_nvidia_card", lambda: "card" in machine)
    monkeypatch.setattr(torch.version, "cuda", machine.get("cuda"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: "works" in machine)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "a card")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in machine)
    chosen = device.choose_device()
    assert Job.resolve("sample", None, chosen).config_path.stem == config
    assert said in (chosen.advice or chosen.description)


def test_an_amd_card_is_not_called_nvidias(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "6.4")
    with pytest.raises(InputError, match="ROCm driver"):
        device.choose_device(0)


def test_a_gpu_that_is_asked_for_gets_the_same_diagnosis(monkeypatch, trained_path):
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(InputError, match="--gpu-id 0: this PyTorch is a CPU build"):
        pnr.load(trained_path, 0)


def test_the_cpu_can_be_chosen_after_a_gpu_which_stays_the_processes_device(trained_path):
    with use_ops("numpy"):
        set_current_ops(NumpyOps("gpu"))
        assert pnr.load(trained_path, -1).get_pipe("pnrnet").model.ops.device_type == "cpu"
        assert get_current_ops().device_type == "gpu"


def test_a_new_thread_encodes_with_the_pipelines_own_ops(trained_path):
    nlp, seen = spacy.load(trained_path), []
    model = nlp.get_pipe("pnrnet").model
    model.ops, encode = NumpyOps("gpu"), model.layers[0]._func
    model.layers[0]._func = lambda *a, **k: seen.append(get_current_ops()) or encode(*a, **k)
    with ThreadPoolExecutor(1) as pool:
        assert found(pool.submit(nlp, TEXTS[0]).result()) == GOLD[0] and seen == [model.ops]
        assert pool.submit(get_current_ops).result().device_type == "cpu"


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
