"""The manual's examples run, and its names exist."""

import json
import re
import shlex

import pytest
import spacy
import srsly
from thinc.api import Config
from typer.main import get_command

from spacy_pnrnet.cli import pnrnet_cli
from spacy_pnrnet.formats.reading import FORMATS

from ..helpers import GOLD, ROOT, TEXTS, found, make_example, run_python

PAGES = {p.name: p.read_text("utf-8") for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(language, text=MANUAL):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.splitlines()[-1][:30])
def test_python_examples_run(code, trained_path):
    code = re.sub(r'spacy\.load\("\w+"', "spacy.load(model", code)
    names = {"spacy": spacy, "nlp": spacy.blank("en"), "model": trained_path}
    exec(code, names)
    assert names["nlp"](TEXTS[0]).spans["sc"]


def test_the_guide_leads_from_doccano_to_a_wheel_a_report_and_a_tagged_folder(project):
    rows = [
        {"id": i, "text": f"{TEXTS[i % 5]} {i}", "label": sorted(GOLD[i % 5])} for i in range(30)
    ]
    srsly.write_jsonl(project / "all.jsonl", rows)
    (project / "notes").mkdir()
    (project / "notes/a.txt").write_text(TEXTS[0])
    for line in "".join(blocks("bash", PAGES["own-data.md"])).splitlines():
        # The CNN needs no download.
        line += " --vars.config cnn --vars.epochs 40" if "project run" in line else ""
        run_python("-m", *shlex.split(line.replace("custom-cpu", "custom-cnn")), cwd=project)
    assert len(list(project.glob("packages/*.whl"))) == 2
    assert "Label confusions" in (project / "metrics/custom-cnn.html").read_text("utf-8")
    spans = json.loads((project / "tagged.jsonl").read_bytes())["spans"]
    assert {(span["start"], span["end"], span["label"]) for span in spans} == GOLD[0]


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


def test_links_lead_to_files_and_headings():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = folder / (file or name)
            assert target.exists(), f"{name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
