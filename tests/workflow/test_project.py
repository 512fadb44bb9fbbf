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

from ..helpers import GOLD, ROOT, SMALL_OVERRIDES, TEXTS, found, run_python, write_export


@pytest.fixture(scope="module")
def printed(project, tiny_bert, tmp_path_factory):
    encoder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("encoder") / "a folder")
    result = run_python(
        *("-m", "spacy", "project", "run", "all", "."),
        *("--vars.config", "cpu", "--vars.encoder", encoder, "--vars.epochs", 80),
        cwd=project,
    )
    shutil.rmtree(encoder)
    return result.stdout


def make_environment(folder, *packages):
    """Its Python, and the folder that has these packages."""
    builder = venv.EnvBuilder()
    builder.create(folder)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    run_python("-m", "pip", "install", *options, *packages)
    # Lends the dependencies. The checkout's own hook is a .pth file there, which this does not run.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return builder.ensure_directories(folder).env_exe, site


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

    python, site = make_environment(tmp_path / "env", *project.glob("packages/*.whl"))
    text = next(srsly.read_jsonl(project / "assets/sample/test.jsonl"))["text"]
    code = (
        "import json, sys, spacy\n"
        "doc = spacy.load('en_pnrnet_sample_cpu')(sys.argv[1])\n"
        "spans = [(s.start_char, s.end_char, s.label_) for s in doc.spans['sc']]\n"
        "print(json.dumps([sys.modules['spacy_pnrnet'].__file__, spans]))"
    )
    offline = {
        **os.environ,
        "PYTHONPATH": "",
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "empty"),
    }
    output = subprocess.check_output([python, "-c", code, text], cwd=tmp_path, env=offline)
    source, spans = json.loads(output)
    expected = found(spacy.load(project / "training/sample-cpu/model-best")(text))
    assert Path(source).is_relative_to(site)
    assert expected and set(map(tuple, spans)) == expected


BY_COMMANDS = [
    "pnrnet train all.jsonl model --config cnn --epochs 30 --version 1.2",
    "package model . --name notes --build wheel",
]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_export_becomes_a_package_with_no_checkout(project, printed, tmp_path, source):
    if source == "git":
        clone = tmp_path / "clone"
        shutil.copytree(project, clone, ignore=shutil.ignore_patterns("packages", "model-best"))
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        shutil.copy(ROOT / ".gitignore", clone)
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            subprocess.run(["git", *command], cwd=clone, check=True, capture_output=True)
        plugin = f"git+{clone.as_uri()}"
    else:
        (plugin,) = project.glob("packages/spacy_pnrnet-*.whl")
    python, site = make_environment(tmp_path / "env", plugin)

    def files(package):
        found = (file.relative_to(package) for file in package.rglob("*.*"))
        return {file for file in found if "__pycache__" not in file.parts}

    configs = {"configs" / file for file in files(ROOT / "configs")}
    assert files(site / "spacy_pnrnet") == files(ROOT / "spacy_pnrnet") | configs
    if source == "git":
        return  # It has the same files as the wheel, which goes on.
    (work := tmp_path / "work").mkdir()
    write_export(work / "all.jsonl", range(20))
    environment = {**os.environ, "SPACY_CONFIG_OVERRIDES": SMALL_OVERRIDES, "PYTHONPATH": ""}
    for line in BY_COMMANDS:
        subprocess.run(
            [python, "-m", "spacy", *line.split()], cwd=work, env=environment, check=True
        )
    (wheel,) = work.glob("en_notes-1.2/dist/*.whl")
    with zipfile.ZipFile(wheel) as built:
        built.extractall(tmp_path / "built")
    nlp = spacy.load(tmp_path / "built/en_notes/en_notes-1.2")
    assert found(nlp(TEXTS[0])) == GOLD[0] and "spacy-pnrnet" in str(
        nlp.meta["requirements"]
    ).replace("_", "-")


def test_the_quickstart_prints_entities_indented_by_depth(trained_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    code = runpy.run_path(ROOT / "scripts/quickstart.py")["PRINT_ENTITIES"]
    printed = run_python("-c", code, ".", trained_path, TEXTS[0], cwd=ROOT).stdout
    assert re.sub(r"\d\.\d\d ", "", printed).splitlines()[-3:] == [
        "  PER  The Bank of England governor",
        "  ORG    Bank of England",
        "  GPE      England = GB-ENG",
    ]
