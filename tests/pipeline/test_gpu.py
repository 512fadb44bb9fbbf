"""On a real GPU, which the rest of the suite hides. test_second_device.py simulates one."""

import os

import pytest

from spacy_pnrnet.pipeline.device import has_nvidia_card

from .. import USERS_CARDS
from ..helpers import ROOT, run_python


@pytest.mark.skipif(not has_nvidia_card(), reason="needs an NVIDIA GPU")
def test_on_a_real_gpu():
    env = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    env |= {"PNRNET_TEST_GPU": "1"} | ({"CUDA_VISIBLE_DEVICES": USERS_CARDS} if USERS_CARDS else {})
    printed = run_python("-m", "pytest", "-q", "tests/pipeline/on_gpu.py", cwd=ROOT, env=env).stdout
    assert " passed" in printed
