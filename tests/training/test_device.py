"""What the workflow and the set-up scripts do on machines unlike this one."""

import subprocess
import sys

import pytest
import torch
from thinc import compat

from scripts import environment
from spacy_pnrnet.training import device
from spacy_pnrnet.workflow.job import Job

from ..helpers import ROOT


@pytest.mark.parametrize(
    ("card", "torch_cuda", "torch_works", "cupy", "config", "advice"),
    [
        (False, None, False, False, "cpu", None),
        (True, "13.0", True, True, "gpu", None),
        (True, "13.0", True, False, "cpu", 'pip install "cupy-cuda13x'),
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
