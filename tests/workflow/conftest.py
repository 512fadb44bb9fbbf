import shutil

import pytest

from scripts.workflow.steps import main

from ..helpers import MARKED, ROOT, write_export


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the project, with a few made-up notes for its sample corpus."""
    folder = tmp_path_factory.mktemp("a project")
    for name in ("benchmarks", "configs", "scripts", "spacy_pnrnet"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("project.yml", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "assets/sample").mkdir(parents=True)
    write_export(folder / "assets/sample/train.jsonl", range(10))
    # Each has a text of its own that cannot be learned, so no two parts score the same.
    for part, first in (("dev", 10), ("test", 20)):
        odd = "[PER Zed] ran" + ", [PER Yul] too" * (part == "test")
        write_export(
            folder / f"assets/sample/{part}.jsonl", range(first, first + 6), [*MARKED, odd]
        )
    return folder


@pytest.fixture
def step(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(name, *options):
        main([name, "--config", "cnn", *map(str, options)])
        return capsys.readouterr().out

    run("convert")
    return run
