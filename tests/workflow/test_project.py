"""`spacy project run all`, and the wheels that it leaves."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly

from ..helpers import ROOT, TEXTS, found, run_python


@pytest.fixture(scope="module")
def printed(project, tiny_bert, tmp_path_factory):
    encoder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("encoder") / "a folder")
    result = run_python(
        *("-m", "spacy", "project", "run", "all", "."),
        *("--vars.config", "cpu", "--vars.encoder", encoder, "--vars.epochs", 120),
        cwd=project,
    )
    shutil.rmtree(encoder)
    return result.stdout


def test_it_says_what_it_does_and_leaves_its_outputs(project, printed):
    assert "Device: " in printed and f"Config: {Path('configs/cpu.cfg')}" in printed
    assert srsly.read_json(project / "metrics/sample-cpu.json")["overall"]["f"] > 0.5
    wheels = sorted(path.relative_to(project).as_posix() for path in project.glob("packages/*"))
    command = next(line for line in printed.splitlines() if line.startswith("pip install "))
    assert len(wheels) == 2 and sorted(command.split()[2:]) == wheels


def test_the_wheels_load_offline_in_an_environment_without_the_checkout(project, printed, tmp_path):
    (pipeline,) = project.glob("packages/en_pnrnet_sample_cpu-*.whl")
    with zipfile.ZipFile(pipeline) as wheel:
        metadata = wheel.read(next(n for n in wheel.namelist() if n.endswith("/METADATA"))).decode()
    assert "Requires-Dist: spacy-pnrnet" in metadata.replace("_", "-")

    builder = venv.EnvBuilder()
    builder.create(tmp_path / "env")
    python = builder.ensure_directories(tmp_path / "env").env_exe
    site = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "env"}))
    wheels = project.glob("packages/*.whl")
    run_python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *wheels)
    # Lends the dependencies. The checkout's own hook is a .pth file there, which this does not run.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    text = next(srsly.read_jsonl(project / "assets/sample/test.jsonl"))["text"]
    code = (
        "import json, sys, spacy\n"
        "doc = spacy.load('en_pnrnet_sample_cpu')(sys.argv[1])\n"
        "spans = [(s.start_char, s.end_char, s.label_) for s in doc.spans['sc']]\n"
        "print(json.dumps([sys.modules['spacy_pnrnet'].__file__, spans]))"
    )
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    output = subprocess.check_output([python, "-c", code, text], cwd=tmp_path, env=offline)
    source, spans = json.loads(output)
    expected = found(spacy.load(project / "training/sample-cpu/model-best")(text))
    assert Path(source).is_relative_to(site)
    assert expected and set(map(tuple, spans)) == expected


def test_the_plugin_installs_from_a_git_url(project, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(project, clone, ignore=shutil.ignore_patterns("packages", "training"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        subprocess.run(["git", *command], cwd=clone, check=True, capture_output=True)
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    run_python("-m", "pip", "install", *options, f"git+{clone.as_uri()}")
    installed = {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()}
    assert installed == {"spacy_pnrnet"}
    assert (tmp_path / "site/spacy_pnrnet/datasets/downloads.tsv").is_file()


def test_the_quickstart_prints_entities_indented_by_depth(trained_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    code = runpy.run_path(ROOT / "scripts/quickstart.py")["PRINT_ENTITIES"]
    printed = run_python("-c", code, ".", trained_path, TEXTS[0]).stdout
    assert re.sub(r"\d\.\d\d ", "", printed).splitlines()[-3:] == [
        "  PER  The Bank of England governor",
        "  ORG    Bank of England",
        "  GPE      England",
    ]
