"""The GPU's code paths, on a simulated device. Registering it changes a process for good."""

from ..helpers import ROOT, run_python


def test_on_a_simulated_gpu():
    printed = run_python(
        "-m", "pytest", "-q", "tests/pipeline/on_second_device.py", cwd=ROOT
    ).stdout
    assert " passed" in printed and " skipped" not in printed
