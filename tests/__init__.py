"""This runs before conftest.py's imports, which are the slow ones."""

import os
import runpy
from pathlib import Path

_STARTUP = Path(__file__).resolve().parent / "startup"


def shorten_processes():
    """This one, and all that it starts."""
    runpy.run_path(_STARTUP / "sitecustomize.py")
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(_STARTUP)])
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)


shorten_processes()
# Most tests expect a CPU's exact numbers. pipeline/test_gpu.py shows the card to its own process.
USERS_CARDS = os.environ.get("CUDA_VISIBLE_DEVICES")
if not os.environ.get("PNRNET_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
