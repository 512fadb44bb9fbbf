"""From an export to a pipeline, in one call."""

import re
import shutil
import sys

import pytest
import spacy
import srsly
from filelock import FileLock
from packaging.version import Version
from thinc.api import Config

import spacy_pnrnet as pnr
from spacy_pnrnet.training import output as model_folder
from spacy_pnrnet.training.configs import SHIPPED
from spacy_pnrnet.training.options import TrainOptions

from ..helpers import (
    GOLD,
    MARKED,
    ROOT,
    SMALL,
    SMALL_OVERRIDES,
    TEXTS,
    found,
    run_python,
    write_export,
)

RECIPE = {"recipe.masking": 0.1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    pnr.train(write_export(folder / "all.jsonl", range(40)), folder / "model", **SMALL)
    return folder


@pytest.fixture
def own(folder, tmp_path, monkeypatch):
    """A copy that a test may change."""
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "own"))
    return tmp_path / "own"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_it_leaves_a_pipeline_and_beside_it_a_report_that_leads_to_the_records(folder):
    nlp = spacy.load(folder / "model")
    assert [found(nlp(f"{text} 99")) for text in TEXTS] == GOLD
    scores = srsly.read_json(folder / "model-training/scores.json")
    assert scores["overall"]["f"] == 1 and scores["trained_on_documents"]["found"] == 0
    test = pnr.read(folder / "model-training/corpus/test.spacy")
    report = (folder / "model-training/report.html").read_text("utf-8")
    for number in (doc.user_data["id"] for doc in test):
        assert f"all.jsonl, line {number + 1} (id {number})" in report
    assert not any(b"governor" in data for data in contents(folder / "model").values())


def test_the_recipe_is_saved_and_the_summary_fits_a_screen_with_look_up(own, capsys):
    nlp = pnr.train("all.jsonl", "new", **SMALL | {"overrides": SMALL["overrides"] | RECIPE})
    recipe, printed = nlp.meta["recipe"], capsys.readouterr().out
    assert (recipe["epochs"], recipe["masking"], sum(recipe["documents"].values())) == (30, 0.1, 40)
    summary = printed.partition("Trained new")[2]
    assert "masking 0.1" in printed and len(summary.splitlines()) < 24
    assert re.search(r"F1 +Dictionary\n.*\nAll +\d+ +100\.0 +\d", summary)


def test_folds_score_each_document_once_beside_a_pipeline_that_has_them_all(own, capsys):
    nlp = pnr.train("all.jsonl", "new", **SMALL | {"hold_out": False, "epochs": 20}, folds=2)
    scores = srsly.read_json("new-training/scores.json")
    assert len(nlp.get_pipe("pnrnet").trained_on) == scores["documents"] == 40
    assert scores["trained_on_documents"]["found"] == 0 and scores["f1_interval"]
    assert "Cross-validated in 2 folds" in capsys.readouterr().out


def test_folds_say_when_the_pipeline_had_only_the_train_set(own, capsys):
    options = SMALL | {"hold_out": False, "epochs": 20}
    nlp = pnr.train("model-training/corpus", "new", **options, folds=2)
    used = len(nlp.get_pipe("pnrnet").trained_on)
    assert f"had only the train set: {used} of 40 documents" in capsys.readouterr().out


def test_a_damaged_meta_in_the_output_is_named(own):
    (own / "model/meta.json").write_text('{"lang": "e')
    with pytest.raises(pnr.InputError, match=r"meta\.json: it is damaged"):
        pnr.train("all.jsonl", "model", **SMALL)


def test_a_change_to_any_of_our_own_modules_is_a_change_of_code(tmp_path, monkeypatch):
    copy = shutil.copytree(
        ROOT / "spacy_pnrnet", tmp_path / "ours", ignore=lambda *_: ["__pycache__"]
    )
    monkeypatch.setattr(model_folder, "__file__", str(copy / "training/model_folder.py"))
    digests = set()
    for name in ("coverage.py", "mentions.py", "nesting.py"):
        (copy / "data/annotations" / name).write_text("")
        digests.add(model_folder.hash_inputs(Config(), TrainOptions(), [], []))
    assert len(digests) == 3


def test_docs_train_with_no_folder_and_the_log_names_each_loss(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    before = contents(folder)
    docs = pnr.read("all.jsonl", labels=["GPE=PLACE", "FAC=PLACE", "PLACE", "PER"])
    nlp = pnr.train(docs[:30], dev=iter(docs[30:]), **SMALL)
    assert nlp.get_pipe("pnrnet").labels == ("PER", "PLACE") and contents(folder) == before
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("(proposals ", ", classes ", ", boundaries "))
    assert "These scores are on dev" in printed and "30 documents" in printed


def test_the_threshold_and_checkpoint_are_the_best_on_dev(tmp_path):
    # Train marks "Lima" half the time, so its score is middling. Dev wants it, and test does not.
    marked, bare = "[PER Ana] saw [GPE Lima].", "[PER Ana] saw Lima."
    for wanted, other in ((marked, bare), (bare, marked)):
        (data := tmp_path / str(len(wanted))).mkdir()
        pair = pnr.read(write_export(data / "train.jsonl", [0], [marked]))
        rows = [
            {"text": pair[0].text, "label": [[0, 3, "PER"], [8, 12, "GPE"]][:n]} for n in (1, 2)
        ]
        srsly.write_jsonl(data / "train.jsonl", rows * 4)
        write_export(data / "dev.jsonl", range(1, 4), [wanted])
        write_export(data / "test.jsonl", range(4, 7), [other])
        nlp = pnr.train(data, **SMALL)
        assert pnr.evaluate(nlp, data / "dev.jsonl")["overall"]["f"] == 1
        assert nlp.meta["performance"]["spans_sc_f"] == pytest.approx(2 / 3)
        assert pnr.evaluate(nlp, data / "test.jsonl")["overall"]["f"] == pytest.approx(2 / 3)


def test_a_run_that_learns_nothing_fails_and_replaces_nothing(own):
    before = contents(own / "model")
    still = {**SMALL["overrides"], "training.optimizer.learn_rate.initial_rate": 1e-12}
    with pytest.raises(pnr.InputError, match="Training learned nothing"):
        pnr.train("all.jsonl", "model", config="cnn", epochs=5, overrides=still)
    assert contents(own / "model") == before


def test_each_new_pipeline_has_a_later_version_unless_one_is_given(own, spacy_cli, monkeypatch):
    def version():
        return Version(srsly.read_json("model/meta.json")["version"])

    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)
    command = ("pnrnet", "train", "all.jsonl", "model", "--config", "cnn", "--epochs", 30)
    first = version()
    spacy_cli(*command, "--seed", 1)
    assert version() > first > Version("0.1.0")
    assert "Skipping training" in spacy_cli(*command, "--seed", 1, "--version", "1.2")
    assert version() == Version("1.2")
    assert "as a version" in spacy_cli(*command, "--version", "new", fails=True)


def test_a_changed_encoder_or_code_file_trains_again(tiny_bert, tmp_path, capsys):
    def is_skipped():
        pnr.train(data, tmp_path / "model", config=config, encoder=encoder, epochs=25)
        return "Skipping training" in capsys.readouterr().out

    data = write_export(tmp_path / "all.jsonl", range(12), MARKED[1:2])
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    (code := tmp_path / "own_code.py").write_text("RATE = 1")
    settings = spacy.util.load_config(SHIPPED / "cpu.cfg")
    settings["vars"]["code"] = str(code)
    settings["components"]["pnrnet"]["model"].update(decoder_depth=1, width=32)
    settings["training"]["optimizer"]["learn_rate"]["initial_rate"] = 0.002
    settings.to_disk(config := tmp_path / "own.cfg")
    assert [is_skipped(), is_skipped()] == [False, True]
    code.write_text("RATE = 2")
    assert not is_skipped()
    data_bytes = bytearray((encoder / "model.safetensors").read_bytes())
    data_bytes[-4] ^= 1
    (encoder / "model.safetensors").write_bytes(data_bytes)
    assert not is_skipped()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["all.jsonl", "all.jsonl"], "this is a file"),
        (["all.jsonl", "."], "which training would delete"),
        (["model-training/corpus", "model"], "would replace the input"),
        (["all.jsonl", "model", "--base", "model"], "would replace the input"),
        (["model-training", "model-training/new"], "would be inside the input"),
        (["all.jsonl", "new", "--config", "tpu"], "Choose one of cnn, cpu, gpu, paper"),
        (["all.jsonl", "new", "--epochs", 0], "at least 1"),
        (["all.jsonl", "new", "--labels", "PERSON"], "has no 'PERSON'. It has FAC, GPE, ORG, PER"),
        (["all.jsonl", "new", "--base", "model", "--lang", "de"], "its lang is en"),
        (["all.jsonl", "new", "--config", "cnn", "--gpu-id", 7], "--gpu-id 7"),
        (["all.jsonl", "new", "--vars.epochs", 1], "No such option"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(own, spacy_cli, arguments, message):
    before = contents(own / "model")
    assert message in spacy_cli("pnrnet", "train", *arguments, fails=True)
    assert contents(own / "model") == before and not (own / "new").exists()


def test_the_help_groups_the_options_by_purpose(spacy_cli):
    printed = spacy_cli("pnrnet", "train", "--help")
    assert re.search(r"\nIdentifiers:\n +--link .*?--kb .*?\nTraining:\n +--epochs", printed, re.S)


def test_a_second_run_on_one_output_is_refused(own, spacy_cli):
    with FileLock(own / ".model.lock"):
        assert "another run" in spacy_cli("pnrnet", "train", "all.jsonl", "model", fails=True)


@pytest.mark.skipif(sys.platform == "win32", reason="a backslash cannot be in a name there")
def test_names_that_the_workflow_cannot_pass_on(own, spacy_cli, monkeypatch):
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)
    data = (own / "all.jsonl").rename(own / r"C:\new\all.jsonl")
    spacy_cli("pnrnet", "train", data.name, "007", "--config", "cnn", "--epochs", 30)
    assert found(spacy.load(own / "007")(TEXTS[0])) == GOLD[0]


@pytest.mark.parametrize("command", ["pnrnet train", "train"])
def test_a_config_from_spacy_init_saves_no_word_of_the_text(own, spacy_cli, command):
    spacy_cli("init", "config", "own.cfg", "-p", "pnrnet")
    if command == "train":
        parts = [f"--paths.{p}=model-training/corpus/{p}.spacy" for p in ("train", "dev")]
        spacy_cli("train", "own.cfg", "-o", "plain", *parts, "--training.max_steps", 1)
        saved = own / "plain/model-last"
    else:
        spacy_cli(
            "pnrnet", "train", "all.jsonl", saved := own / "ours", "--config=own.cfg", "--epochs=20"
        )
    assert "PER" in srsly.read_json(saved / "vocab/strings.json")
    assert not any(b"governor" in data for data in contents(saved).values())


def test_a_configs_own_saving_callback_gets_a_warning(caplog):
    nlp = spacy.blank("en")
    nlp.config["training"]["before_to_disk"] = {"@callbacks": "spacy.models_with_nvtx_range.v1"}
    nlp.add_pipe("pnrnet").add_label("PER")
    nlp.initialize()
    assert "will save every word" in caplog.text


def test_importing_the_package_leaves_training_alone():
    code = "import sys, spacy_pnrnet; print([m for m in sys.modules if 'pnrnet.training' in m])"
    assert run_python("-c", code).stdout.strip() == "[]"


def test_plain_spacy_train_takes_the_tokenizer_that_convert_chose(tmp_path, spacy_cli):
    export = write_export(tmp_path / "all.jsonl", range(4), ["It is ([GENE IL2])-dependent."])
    spacy_cli("pnrnet", "convert", export, corpus := tmp_path / "train.spacy")
    parts = [f"--paths.{part}={corpus}" for part in ("train", "dev")]
    spacy_cli("train", SHIPPED / "cnn.cfg", "-o", tmp_path, *parts, "--training.max_steps", 1)
    nlp = spacy.load(tmp_path / "model-last")
    assert "IL2" in [token.text for token in nlp.make_doc("(IL2)-dependent")]
