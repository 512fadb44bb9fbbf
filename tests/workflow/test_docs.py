"""The manual's examples run, and its names exist."""

import json
import re
import shlex
import shutil
from dataclasses import fields
from functools import partial
from inspect import signature

import pytest
import spacy
import srsly
from thinc.api import Config
from typer.main import get_command

import spacy_pnrnet as pnr
from scripts.workflow.variables import render_project
from spacy_pnrnet.cli import pnrnet_cli
from spacy_pnrnet.data.formats.reading import FORMATS
from spacy_pnrnet.training.recipe import Recipe

from ..helpers import (
    GOLD,
    NOTES,
    ROOT,
    SMALL,
    SMALL_OVERRIDES,
    TEXTS,
    found,
    make_example,
    write_export,
    write_files,
)

FILES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
PAGES = {name: path.read_text("utf-8") for name, path in FILES.items()}
LITTLE = ("little-data.md", "linking.md")
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    write_export(tmp_path / "all.jsonl", range(20))
    write_export(tmp_path / "pool.jsonl", range(15, 25))
    write_files(tmp_path, {"notes/a.txt": TEXTS[0]})
    shutil.copy(ROOT / "assets/places.csv", tmp_path)
    return tmp_path


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.splitlines()[-1][:30])
def test_python_examples_run(code, trained_path, clinical_path, folder, monkeypatch):
    # The CNN needs no download.
    monkeypatch.setattr(pnr, "train", partial(pnr.train, **SMALL))
    is_clinical = code in PAGES["gaps-and-attributes.md"]
    code = re.sub(r'spacy\.load\("\w+"', "spacy.load(model", code)
    model, text = (clinical_path, next(iter(NOTES))) if is_clinical else (trained_path, TEXTS[0])
    names = {"spacy": spacy, "nlp": spacy.blank("en"), "model": model}
    exec(code, names)
    assert names["nlp"](text).spans["sc"]


@pytest.fixture
def follow(folder, spacy_cli, monkeypatch):
    """Runs a page's commands, and returns what each printed."""
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)

    def run(page, epochs=25):
        for line in "".join(blocks("bash", PAGES[page])).splitlines():
            if line.startswith("spacy "):
                small = f" --config cnn --epochs {epochs}" * bool(
                    re.search(" (train|curve) ", line)
                )
                small += " --hold-out" * (" train " in line and page not in LITTLE)
                yield spacy_cli(*shlex.split(line + small)[1:])

    return lambda *arguments: list(run(*arguments))


def test_the_guide_leads_from_doccano_to_a_wheel_a_report_and_a_tagged_folder(follow, folder):
    assert set(blocks("bash", PAGES["README.md"])[1].splitlines()) <= {
        *PAGES["own-data.md"].split("\n")
    }
    follow("own-data.md")
    assert len(list(folder.glob("en_my_ner-*/dist/*.whl"))) == 1
    assert "Label confusions" in (folder / "model-training/report.html").read_text("utf-8")
    spans = json.loads((folder / "tagged.jsonl").read_bytes())["spans"]
    assert {(span["start"], span["end"], span["label"]) for span in spans} == GOLD[0]


def test_the_annotation_loop(follow, folder):
    write_files(folder, {"gold/all.jsonl": (folder / "all.jsonl").read_bytes()})
    printed = follow("annotating.md")
    assert {row["id"] for row in srsly.read_jsonl("next.jsonl")} == set(range(20, 25))
    assert "The other pipeline's is 100.00" in printed[3] and (folder / "doubts.html").exists()
    shares = [
        {doc.text for doc in pnr.read(f"curve/model-{share}-training/corpus/train.spacy")}
        for share in (25, 50, 100)
    ]
    points = srsly.read_json("curve/curve.json")
    assert shares[0] < shares[1] < shares[2] and len(shares[0]) == round(len(shares[2]) / 4)
    assert [point["documents"] for point in points] == list(map(len, shares))
    scored = pnr.evaluate("curve/model-50", "model-training/corpus/test.spacy")
    assert 0 < points[1]["f1"] == pytest.approx(scored["overall"]["f"])
    assert (folder / "curve/curve.png").read_bytes().startswith(b"\x89PNG")


def test_little_data_and_a_teacher(follow, folder):
    write_export(folder / "few.jsonl", range(20))
    write_files(folder, {f"notes/{n}.txt": f"{TEXTS[n % 5]} {n}" for n in range(20, 40)})
    write_files(folder, {"terms.csv": "term,label\nLima,GPE\nPeru,GPE\nAna,PER\n"})
    assert all("No score: " in printed for printed in follow("little-data.md"))
    teacher, taught = (found(spacy.load(name)(f"{TEXTS[1]} 7")) for name in ("model", "small"))
    assert taught == teacher == GOLD[1]


def test_from_an_ontology_to_counts_by_concept(follow, folder):
    write_export(folder / "few.jsonl", range(20))
    write_files(folder, {f"notes/{n}.txt": f"{TEXTS[n % 5]} {n}" for n in range(20, 30)})
    follow("linking.md")
    exec(*blocks("py", PAGES["linking.md"]), names := {})
    expected = {("GB-ENG", "England"): 3, ("PE-LMA", "Lima"): 2, ("PE", "Peru"): 2}
    assert names["counts"].to_dict() == expected


def test_the_recipe_is_described():
    assert all(f"`{field.name}`" in PAGES["training.md"] for field in fields(Recipe))


def test_the_fine_tuning_config_adds_a_label(trained, trained_path, spacy_cli, tmp_path):
    gold = make_example(trained, "[DAY Today] came.").reference
    spacy.tokens.DocBin(docs=[gold]).to_disk(data := tmp_path / "a.spacy")
    (block,) = blocks("ini", PAGES["own-data.md"])
    block = block.replace("my_pipeline", trained_path.as_posix())
    config = spacy.util.load_config(ROOT / "configs/cnn.cfg")
    changes = Config().from_str(f"[components]\n[initialize]\n{block}", interpolate=False)
    config["components"] = changes["components"]
    config["initialize"].update(changes["initialize"])
    config["paths"].update(train=str(data), dev=str(data))
    config["training"].update(max_steps=60, eval_frequency=60)
    config["training"]["optimizer"]["learn_rate"] = 0.01
    config.to_disk(tmp_path / "a.cfg")
    spacy_cli("train", tmp_path / "a.cfg", "-o", tmp_path)
    assert found(spacy.load(tmp_path / "model-last")(gold.text)) == {(0, 5, "DAY")}


def test_every_option_variable_and_format_is_described():
    commands = get_command(pnrnet_cli).commands.values()
    options = {name for c in commands for p in c.params for name in p.opts if name[0] == "-"}
    assert set(re.findall(r"`(--[a-z1-]+)[` ]", PAGES["commands.md"] + PAGES["deployment.md"])) == {
        *options,
        "--code",
    }
    variables = srsly.read_yaml(ROOT / "project.yml")["vars"]
    assert set(re.findall(r"--vars\.(\w+)", MANUAL)) <= variables.keys()
    assert all(f"`{name}`" in PAGES["formats.md"] for name in FORMATS)


def test_project_yml_has_the_options_that_the_package_declares():
    assert (ROOT / "project.yml").read_text("utf-8") == render_project()


def test_links_lead_to_files_and_headings():
    for name, text in PAGES.items():
        folder = FILES[name].parent
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = folder / (file or name)
            assert target.exists(), f"{name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
                ]


def test_each_public_function_describes_its_arguments():
    for name in (
        "read",
        "write",
        "train",
        "load",
        "evaluate",
        "mentions",
        "find_parents",
        "to_json",
        "render",
    ):
        function = getattr(pnr, name)
        assert f"## `{name}(" in PAGES["api.md"] and "RETURNS: " in function.__doc__
        assert all(
            f"{argument}: " in function.__doc__ for argument in signature(function).parameters
        )
