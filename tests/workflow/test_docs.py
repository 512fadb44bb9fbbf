"""The manual's examples run, and its names exist. MkDocs checks the links within the site."""

import json
import re
import shlex
import shutil
import sys
from dataclasses import fields
from importlib import import_module
from importlib.metadata import version
from inspect import signature
from unittest.mock import MagicMock

import pytest
import spacy
import srsly
from thinc.api import Config

import spacy_pnrnet as pnr
from scripts.reference import render_pages
from scripts.workflow.variables import render_project
from spacy_pnrnet.data.formats.reading import FORMATS
from spacy_pnrnet.training.recipe import Recipe
from spacy_pnrnet.training.train import train

from ..helpers import (
    GOLD,
    MARKED,
    NOTES,
    ROOT,
    SMALL,
    SMALL_MODEL,
    SMALL_OVERRIDES,
    TEXTS,
    found,
    make_example,
    write_export,
    write_files,
)

FILES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
PAGES = {f.relative_to(ROOT).as_posix().removeprefix("docs/"): f.read_text("utf-8") for f in FILES}
# Each has a test of its own, here or in test_recipes.py.
GUIDES = "export few-documents ontology redaction annotating gpu spacy-train deploy sharing"
WITH_OWN_TEST = ["README.md", "index.md", *(f"guides/{name}.md" for name in GUIDES.split())]


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name in ("all.jsonl", "few.jsonl"):
        write_export(name, range(20))
    write_export("pool.jsonl", range(15, 25))
    write_files(tmp_path, {f"notes/{n}.txt": f"{TEXTS[n % 5]} {n}" for n in range(20, 30)})
    write_files(tmp_path, {"terms.csv": "term,label\nLima,GPE\nPeru,GPE\nAna,PER\n"})
    shutil.copy(ROOT / "assets/places.csv", tmp_path)
    return tmp_path


@pytest.fixture
def follow(folder, spacy_cli, monkeypatch):
    """Runs a page's examples in order, on a tiny CNN. Returns what was printed, and the names."""
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)
    monkeypatch.setattr(pnr, "train", lambda *given, **more: train(*given, **more | SMALL))

    def run(page, training="--config cnn --epochs 25 --hold-out", languages="bash|python"):
        printed, names = [], {}
        for language, code in re.findall(rf"```({languages})\n(.*?)```", PAGES[page], re.DOTALL):
            if language == "python":
                exec(code, names)
            for line in re.findall(r"^spacy (?!project)(.*)", code, re.MULTILINE):
                trains = re.match("pnrnet (train|curve) ", line)
                extra = "" if not trains else "--epochs 25" if "--base" in line else training
                extra = extra.replace("--hold-out", "") if " curve " in line else extra
                printed.append(spacy_cli(*shlex.split(line, comments=True), *extra.split()))
        return printed, names

    return run


@pytest.mark.parametrize("page", ["README.md", "index.md"])
def test_the_first_pages(page, follow, folder, capsys):
    (folder / "assets/sample").mkdir(parents=True)
    write_export("assets/sample/all.jsonl", range(20))
    _, names = follow(page)
    assert found(names["nlp"](TEXTS[1])) == GOLD[1] and "PER" in capsys.readouterr().out
    write_files(folder, {"one.jsonl": blocks("json", page)[0]})
    assert [m.text for m in pnr.mentions(*pnr.read("one.jsonl"))] == ["the mayor of Oslo", "Oslo"]


def test_a_newcomer_reads_under_a_thousand_words_before_training():
    before = PAGES["README.md"].partition("spacy pnrnet train all.jsonl model")
    assert before[1] and len(before[0].split()) < 1000


def test_the_notebook(follow, folder, capsys):
    (folder / "assets/sample").mkdir(parents=True)
    write_export("assets/sample/all.jsonl", range(20))
    cells, names = json.loads((ROOT / "docs/quickstart.ipynb").read_bytes())["cells"], {}
    with pytest.warns(UserWarning, match="no certified recall"):
        exec("\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"), names)
    assert capsys.readouterr().out.endswith("[PER] met [PER] today.\n")


def test_from_an_export_to_a_report_predictions_and_a_new_label(follow, folder):
    write_export("new.jsonl", range(100, 124), [*MARKED, "[DAY Today] came."])
    follow("guides/export.md")
    assert "Label confusions" in (folder / "model-training/report.html").read_text("utf-8")
    spans = next(srsly.read_jsonl("tagged.jsonl"))["spans"]
    assert {(span["start"], span["end"], span["label"]) for span in spans} == GOLD[0]
    assert "DAY" in spacy.load("model-2").get_pipe("pnrnet").labels


def test_redaction(follow, capsys):
    write_export("all.jsonl", range(20), [MARKED[1], MARKED[3]])
    srsly.write_jsonl("letters.jsonl", [{"id": 7, "text": f"{TEXTS[1]} 1", "author": "Ana"}])
    write_export("dev.jsonl", range(600, 760), [MARKED[1], MARKED[3]])
    printed, _ = follow("guides/redaction.md", "--config cnn --epochs 40 --dev dev.jsonl")
    assert "at least 95% of the words of PER, GPE together" in printed[1]
    expected = {"id": 7, "text": "[PER_1] met [PER_2] today. 1"}
    assert list(srsly.read_jsonl("redacted.jsonl")) == [expected]
    assert capsys.readouterr().out == "[PER] met [PER] today.\n"


def test_the_annotation_loop(follow, folder):
    write_files(folder, {"gold/all.jsonl": (folder / "all.jsonl").read_bytes()})
    printed, _ = follow("guides/annotating.md")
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


def test_few_documents_and_a_teacher(follow, folder):
    write_files(folder, {f"notes/{n}.txt": f"{TEXTS[n % 5]} {n}" for n in range(30, 40)})
    printed, _ = follow("guides/few-documents.md", "--config cnn --epochs 25")
    assert all("No score: " in each for each in printed)
    teacher, taught = (found(spacy.load(name)(f"{TEXTS[1]} 7")) for name in ("model", "small"))
    assert taught == teacher == GOLD[1]


def test_from_an_ontology_to_counts_by_concept(follow):
    _, names = follow("guides/ontology.md", "--config cnn --epochs 25")
    expected = {("GB-ENG", "England"): 2, ("PE-LMA", "Lima"): 2, ("PE", "Peru"): 2}
    assert names["counts"].to_dict() == expected
    assert pnr.mentions(names["nlp"](TEXTS[1]))[-1].kb_id == "PE-LMA"


def test_the_gpu_guide_also_runs_on_a_cpu(follow, tiny_bert, monkeypatch):
    own = (each for each in SMALL["overrides"].items() if "tok2vec" not in each[0])
    settings = dict(own) | {"training.optimizer.learn_rate.initial_rate": 0.001}
    monkeypatch.setenv(
        "SPACY_CONFIG_OVERRIDES", " ".join(f"--{k} {v}" for k, v in settings.items())
    )
    printed, names = follow("guides/gpu.md", f"--epochs 60 --encoder {copy_here(tiny_bert)}")
    assert "gpu.cfg" in printed[0] and found(names["docs"][0]) == GOLD[1]


def copy_here(encoder):
    """To a name without a space."""
    return shutil.copytree(encoder, "bert")


def test_plain_spacy_train_with_a_shared_transformer_and_a_tracker(
    follow, folder, tiny_bert, monkeypatch
):
    base, logger, _ = blocks("ini", "guides/spacy-train.md")
    base = base.replace("FacebookAI/roberta-base", copy_here(tiny_bert)).replace("8e-5", "5e-4")
    base = base.replace("max_steps = 2000", "max_steps = 150\neval_frequency = 150\nmax_epochs = 0")
    sizes = "".join(f"{name} = {SMALL_MODEL[name]}\n" for name in ("width", "pyramid_depth"))
    write_files(
        folder, {"base.cfg": base.replace("decoder_depth", f"{sizes}decoder_depth") + logger}
    )
    write_export("all.jsonl", range(700), [MARKED[1], MARKED[3]])
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "")
    monkeypatch.setitem(sys.modules, "wandb", wandb := MagicMock())
    printed, _ = follow("guides/spacy-train.md")
    assert "F1 is 100.00" in printed[-1] and (folder / "report.html").exists()
    assert any("loss_pnrnet_proposals" in call.args[0] for call in wandb.log.call_args_list)
    wandb.reset_mock()
    tracked = {"training.logger": Config().from_str(f"[training]\n{logger}")["training"]["logger"]}
    train("few.jsonl", **SMALL | {"overrides": SMALL["overrides"] | tracked})
    assert any("loss_pnrnet" in call.args[0] for call in wandb.log.call_args_list)


def test_the_fine_tuning_config_adds_a_label(trained, trained_path, spacy_cli, tmp_path):
    gold = make_example(trained, "[DAY Today] came.").reference
    spacy.tokens.DocBin(docs=[gold]).to_disk(data := tmp_path / "a.spacy")
    block = blocks("ini", "guides/spacy-train.md")[-1]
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


@pytest.mark.usefixtures("without_transformers")
def test_the_deployment_commands(follow, folder, trained_path, monkeypatch):
    shutil.copytree(trained_path, "model")
    # Exporting is slow and has its own tests, and no test may depend on a speed.
    optimize = import_module("spacy_pnrnet.deploy.optimize.optimize")
    monkeypatch.setattr(optimize, "export_networks", lambda nlp: nlp)
    monkeypatch.setattr(optimize.Comparison, "speedup", 2)
    follow("guides/deploy.md", languages="bash")
    (shard,) = folder.glob("shards/part-*")
    assert [len(list(srsly.read_jsonl(each))) for each in (shard, "tagged.jsonl")] == [10, 10]
    assert found(spacy.load("fast")(TEXTS[1])) == GOLD[1]


def test_sharing(follow, folder, monkeypatch):
    """The Hub's client is replaced here. test_sharing.py loads from a stand-in server."""
    hub = import_module("huggingface_hub")
    monkeypatch.setattr(hub, "hf_hub_download", MagicMock())
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **__: "model")
    _, names = follow("guides/sharing.md")
    assert names["nlp"].meta["license"] == "CC BY 4.0"
    assert len(list(folder.glob("en_my_ner-*/dist/*.whl"))) == 1
    assert "Our annotation team" in next(folder.glob("en_my_ner-*/README.md")).read_text("utf-8")

    monkeypatch.setattr("huggingface_hub.cli.upload.get_hf_api", lambda **_: api)
    api = MagicMock(**{"create_repo.return_value.repo_id": "your-name/my-ner"})
    arguments = blocks("bash", "guides/sharing.md")[-1].split()[1:]
    import_module("huggingface_hub.cli.hf").app(arguments, standalone_mode=False)
    assert api.create_repo.call_args.kwargs["private"]
    assert api.upload_folder.call_args.kwargs["folder_path"] == "model"


OTHER_CODE = [
    (page, code) for page in PAGES if page not in WITH_OWN_TEST for code in blocks("python", page)
]


@pytest.mark.parametrize(("page", "code"), OTHER_CODE, ids=lambda given: given[-30:].strip())
def test_the_other_python_examples(page, code, trained_path, clinical_path, folder, follow):
    is_clinical = "gaps" in page
    shutil.copytree(clinical_path if is_clinical else trained_path, "model")
    names = {"spacy": spacy, "pnr": pnr, "nlp": spacy.blank("en")}
    if "add_terms" in code:
        write_files(folder, {"more-anatomy.csv": "term\nknee\n"})
        terms = {"terms": ["CL=terms.txt", "UBERON=terms.txt"], "keep_terms": True}
        write_files(folder, {"terms.txt": "spoke\n"})
        names["nlp"] = pnr.train("all.jsonl", "model", **SMALL, **terms)
    exec(code, names)
    assert names["nlp"](next(iter(NOTES)) if is_clinical else TEXTS[0]).spans["sc"]


def test_the_long_runs_name_variables_and_benchmarks_that_exist():
    manual = "\n".join(PAGES.values())
    variables = srsly.read_yaml(ROOT / "project.yml")["vars"]
    assert set(re.findall(r"--vars\.(\w+)", manual)) <= variables.keys()
    for name in re.findall(r"python -m ((?:benchmarks|scripts)[\w.]+)", manual):
        assert (ROOT / f"{name.replace('.', '/')}.py").exists(), name


def test_the_recipe_and_the_formats_are_described():
    assert all(f"`{field.name}`" in PAGES["how/training.md"] for field in fields(Recipe))
    assert all(f"`{name}`" in PAGES["reference/formats.md"] for name in FORMATS)


def test_the_generated_files_are_up_to_date():
    for path, text in {"project.yml": render_project(), **render_pages()}.items():
        assert (ROOT / path).read_text("utf-8") == text
    assert all(f"## `{name}`" in PAGES["reference/python.md"] for name in pnr.__all__)


def test_only_two_pages_name_another_version():
    for page in PAGES.keys() - {"CHANGELOG.md", "reference/compatibility.md"}:
        named = set(re.findall(r"(?<![\d.])0\.1\.\d+|\bd877e40", PAGES[page]))
        assert named <= {version("spacy-pnrnet")}, page


@pytest.mark.parametrize("page", [file.name for file in ROOT.glob("*.md")])
def test_links_outside_the_site_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = ROOT / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


@pytest.mark.parametrize("name", [name for name in pnr.__all__ if name.islower()])
def test_each_public_function_describes_its_arguments(name):
    function = getattr(pnr, name)
    assert all(f"{argument}: " in function.__doc__ for argument in signature(function).parameters)
