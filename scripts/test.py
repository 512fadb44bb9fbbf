"""From a bare clone: install, then lint, type-check and test. Arguments go to pytest."""

import sys
from pathlib import Path

from environment import install, install_presidio, run


def main() -> None:
    python = install("workflow,plot,inception,onnx,ray,docs,dev")
    install_presidio(python)
    run(python, "-m", "ruff", "check")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "mypy")
    run(Path(python).with_name("lint-imports"))
    run(python, "-m", "mkdocs", "build", "--strict")
    # A file's tests share trained pipelines, and each process holds its own PyTorch.
    parallel = (
        "--numprocesses=auto",
        "--maxprocesses=4",
        "--dist=loadfile",
        "--no-loadscope-reorder",
    )
    run(python, "-m", "pytest", *parallel, *sys.argv[1:])


if __name__ == "__main__":
    main()
