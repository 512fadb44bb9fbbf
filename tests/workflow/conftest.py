import shutil

import pytest

from scripts.workflow.__main__ import main

from ..helpers import ROOT


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the project, with the sample corpus cut short."""
    folder = tmp_path_factory.mktemp("a project")
    for name in ("benchmarks", "configs", "scripts", "spacy_pnrnet"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("project.yml", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "assets/sample").mkdir(parents=True)
    for part in ("train", "dev", "test"):
        # The same lines in each, so that a few steps give scores above 0.
        lines = (ROOT / "assets/sample/train.jsonl").read_bytes().splitlines(keepends=True)
        (folder / f"assets/sample/{part}.jsonl").write_bytes(b"".join(lines[:10]))
    return folder


@pytest.fixture
def step(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(name, *options):
        main([name, "--config", "cnn", *map(str, options)])
        return capsys.readouterr().out

    run("convert")
    return run
