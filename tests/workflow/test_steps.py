import pytest
import spacy
import srsly


def test_training_is_skipped_until_an_input_changes(step, monkeypatch):
    assert "Skipping" not in step("train", "--epochs", 1)
    step("convert")
    assert "Skipping" in step("train", "--epochs", 1)
    assert "Skipping" not in step("train", "--epochs", 1, "--seed", 1)
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "--components.pnrnet.model.decoder_depth 1")
    assert "Skipping" not in step("train", "--epochs", 1, "--seed", 1)


def test_the_threshold_chosen_on_dev_is_the_one_that_loads(step, project):
    printed = step("train", "--epochs", 30)
    nlp = spacy.load(project / "training/sample-cnn/model-best")
    assert f"Chose the threshold {nlp.get_pipe('pnrnet').threshold} " in printed
    step("evaluate")
    # Dev and test are the same lines here.
    f1 = srsly.read_json(project / "metrics/sample-cnn.json")["overall"]["f"]
    assert 0 < f1 == nlp.meta["performance"]["spans_sc_f"]
    assert "model-labelled" in nlp.meta["sources"][0]["author"]


def test_paper_tables_shares_and_skips_runs(step, project):
    options = ("--epochs", 1, "--tables", "2", "--seeds", "0,1")
    assert step("paper-tables", *options).count("Training for ") == 8
    table = (project / "metrics/sample-cnn-tables.md").read_text(encoding="utf-8")
    row = next(line for line in table.splitlines() if line.startswith("| Learned queries"))
    assert row.count("±") == 5 and row.endswith("| 83.42 | 81.44 |")
    model = project / "training/sample-cnn/queries-learned-seed-1/model-best"
    assert not spacy.load(model).get_pipe("pnrnet").makes_proposals
    # M = 3 is the whole model again.
    assert step("paper-tables", "--epochs", 1, "--tables", "2,6").count("Training for ") == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fetch", "--corpus", "geina"], "Unknown corpus 'geina'. Choose one of sample, genia"),
        (["train", "--config", "tpu"], "Choose one of auto, cnn, cpu, gpu, paper"),
        (["train", "--corpus", "gum"], "Run the `convert` step first"),
        (["train", "--encoder", "bert"], "has no use for --vars.encoder"),
        (["train", "--config", "paper"], "needs a pipeline with a trained tagger|--vars.vectors"),
        (["fetch", "--corpus", "custom"], "--vars.data, your files, go together"),
        (["fetch", "--corpus", "ace05"], "Obtain LDC2006T06"),
        (["convert", "--lang", "de"], "--vars.lang is for custom data"),
        (["train", "--epochs", "0"], "--vars.epochs cannot be '0'"),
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
    assert f"Chose the threshold {nlp.get_pipe('spancat').cfg['threshold']} " in printed
    step("evaluate", *config)
    f1 = srsly.read_json(project / f"metrics/sample-{name}.json")["overall"]["f"]
    assert 0 < f1 == nlp.meta["performance"]["spans_sc_f"]
