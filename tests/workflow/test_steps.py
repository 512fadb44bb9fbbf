import re

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from scripts.workflow.paper_tables import TABLES

from ..helpers import SMALL_OVERRIDES, run_python


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", SMALL_OVERRIDES)


def f1_on(part, model, project):
    data = project / f"corpus/sample/{part}.spacy"
    return pnr.evaluate(model, data, include_trained=True)["overall"]["f"]


def test_training_is_skipped_until_an_input_changes(step, small, monkeypatch):
    assert "Skipping" not in step("train", "--epochs", 20)
    step("convert")
    assert "Skipping" in step("train", "--epochs", 20)
    assert "Skipping" not in step("train", "--epochs", 20, "--seed", 1)
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", f"{SMALL_OVERRIDES} --training.dropout 0.2")
    assert "Skipping" not in step("train", "--epochs", 20, "--seed", 1)


def test_the_threshold_chosen_on_dev_is_the_one_that_loads(step, small, project):
    printed = step("train", "--epochs", 30)
    nlp = spacy.load(project / "training/sample-cnn/model-best")
    assert f"Its threshold is {nlp.get_pipe('pnrnet').threshold}:" in printed
    step("evaluate")
    train, dev, test = (f1_on(part, nlp, project) for part in ("train", "dev", "test"))
    assert train != dev != test and test == pytest.approx(nlp.meta["performance"]["spans_sc_f"])
    assert srsly.read_json(project / "metrics/sample-cnn.json")["overall"]["f"] == pytest.approx(
        test
    )
    assert test > 0
    assert "model-labelled" in nlp.meta["sources"][0]["author"]


def test_paper_tables_shares_and_skips_runs(step, small, project, monkeypatch):
    own = re.sub(r"--\S+(decoder|pyramid)_depth \d ", "", SMALL_OVERRIDES)
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", own)
    monkeypatch.setitem(TABLES, 2, TABLES[2]._replace(rows=TABLES[2].rows[::2]))
    monkeypatch.setitem(TABLES, 6, TABLES[6]._replace(rows=TABLES[6].rows[:3:2]))
    options = ("--epochs", 15, "--tables", "2", "--seeds", "0,1")
    assert step("paper-tables", *options).count("Training for ") == 4
    table = (project / "metrics/sample-cnn-tables.md").read_text(encoding="utf-8")
    row = next(line for line in table.splitlines() if line.startswith("| No refinement"))
    assert row.count("±") == 5 and row.endswith("| 86.18 | 81.65 |")
    run = project / "training/sample-cnn/keys-spans-decoder_depth-0-pyramid_depth-16-seed-1"
    model = spacy.load(run / "model-best").config["components"]["pnrnet"]["model"]
    assert (model["decoder_depth"], model["keys"]) == (0, "spans")
    # M = 1 is the whole model again.
    assert step("paper-tables", "--epochs", 15, "--tables", "2,6").count("Training for ") == 1
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", own.replace("rate 0.02", "rate 1e-12"))
    step("paper-tables", "--epochs", 1, "--tables", "2")
    assert "| Whole model | learned nothing |" in (
        project / "metrics/sample-cnn-tables.md"
    ).read_text("utf-8")


def test_every_step_imports_the_configs_code(step, small, project):
    config = spacy.util.load_config(project / "configs/cnn.cfg")
    config["vars"]["code"] = "own_scorer.py"
    config["components"]["pnrnet"]["scorer"] = {"@scorers": "own.v1"}
    config.to_disk(project / "own.cfg")
    (project / "own_scorer.py").write_text(
        "import spacy\nspacy.registry.scorers('own.v1')(lambda: lambda examples, **more: {})"
    )
    step("train", "--config", "own.cfg", "--epochs", 20)
    command = ("-m", "scripts.workflow.steps", "evaluate", "--config", "own.cfg")
    assert "Scored 6 documents" in run_python(*command, cwd=project).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fetch", "--corpus", "geina"], "Unknown corpus 'geina'. Choose one of sample, genia"),
        (["train", "--config", "tpu"], "Choose one of cnn, cpu, gpu, paper"),
        (["train", "--corpus", "gum"], "Run the `convert` step first"),
        (["train", "--encoder", "bert"], "has no use for the option `encoder`"),
        (["train", "--config", "paper"], "needs a pipeline with a trained tagger|option `vectors`"),
        (["fetch", "--corpus", "custom"], "--vars.data, your files, go together"),
        (["fetch", "--corpus", "ace05"], "Obtain LDC2006T06"),
        (["convert", "--lang", "de"], "--vars.lang is for custom data"),
        (["train", "--epochs", "0"], "`epochs` must be at least 1"),
        (["package", "--config", "gpu"], "Run the `train` step first"),
        (["paper-tables", "--tables", "3"], "any of 2, 5, 6"),
    ],
)
def test_a_mistake_gets_one_message(step, arguments, message):
    with pytest.raises(SystemExit, match=message):
        step(*arguments)


@pytest.mark.parametrize("name", ["spancat", "span_finder"])
def test_a_baseline_goes_through_the_same_steps(step, project, tiny_bert, name, monkeypatch):
    if name == "span_finder":
        monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "--vars.width 32")
    config = ("--config", f"benchmarks/{name}.cfg")
    printed = step("train", *config, "--encoder", tiny_bert, "--epochs", 100)
    nlp = spacy.load(project / f"training/sample-{name}/model-best")
    assert f"Its threshold is {nlp.get_pipe('spancat').cfg['threshold']}:" in printed
    step("evaluate", *config)
    f1 = srsly.read_json(project / f"metrics/sample-{name}.json")["overall"]["f"]
    assert f1_on("dev", nlp, project) != f1 == pytest.approx(nlp.meta["performance"]["spans_sc_f"])
