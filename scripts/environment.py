"""Make `.venv` and install the project in it. This runs first, so it uses the standard library."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The release that the project is tested with. The package itself accepts others.
_TORCH = "torch==2.13.0"
_TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# The oldest that the manual's recipe works with, and those of its requirements that spaCy lacks.
_PRESIDIO = ("presidio-analyzer==2.2.364", "phonenumbers", "requests-file", "tldextract")
_OLDEST_PYTHON = (3, 11)


def has_nvidia_card() -> bool:
    program = shutil.which("nvidia-smi")
    if program is None:
        return False
    return "GPU " in subprocess.run([program, "-L"], capture_output=True, text=True).stdout


def cupy_requirement(cuda_version: str) -> str:
    """The CuPy built for PyTorch's CUDA, with the toolkit's libraries."""
    return f"cupy-cuda{cuda_version.split('.')[0]}x[ctk]"


def run(*command: object) -> None:
    """Run in the project's folder, and exit if it fails."""
    status = subprocess.run([str(word) for word in command], cwd=ROOT).returncode
    if status:
        sys.exit(status)


def install_cpu_torch(pip: "list[str]", requirement: str) -> None:
    """The usual Linux build brings gigabytes of CUDA. If this fails, a later install takes it."""
    cpu_build = [requirement, "--no-deps", "--retries", "1", "--index-url", _TORCH_CPU_INDEX]
    if subprocess.run([*pip, *cpu_build], capture_output=True).returncode:
        print("PyTorch's CPU index is out of reach, so its usual build will do.", flush=True)


def install(extras: str) -> str:
    """Returns the environment's Python."""
    if sys.version_info < _OLDEST_PYTHON:
        needed = ".".join(map(str, _OLDEST_PYTHON))
        sys.exit(f"spacy-pnrnet needs Python {needed} or later, not {sys.version.split()[0]}.")
    builder = venv.EnvBuilder(with_pip=True, symlinks=os.name != "nt")
    python = builder.ensure_directories(ROOT / ".venv").env_exe
    if not (Path(python).exists() and _output(python, "import pip; print(pip.__version__)")):
        print("Making .venv", flush=True)
        builder.create(ROOT / ".venv")

    print("Installing", flush=True)
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # Compiling takes most of the time, and few of the modules are ever imported.
    pip.append("--no-compile")
    card = has_nvidia_card()
    if not card and sys.platform == "linux":
        install_cpu_torch(pip, _TORCH)
    run(*pip, _TORCH, "--editable", f".[{extras}]")
    if card and (cuda := _output(python, "import torch; print(torch.version.cuda or '')")):
        run(*pip, "--upgrade", cupy_requirement(cuda))
    return python


def install_presidio(python: str) -> None:
    """Off the path, since its spaCy plugin would add seconds to each process that tests start."""
    folder = ROOT / ".venv" / "presidio"
    if not folder.exists():
        run(python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, *_PRESIDIO)


def _output(python: str, code: str) -> str:
    return subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip()
