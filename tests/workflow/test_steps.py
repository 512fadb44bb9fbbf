import pytest
import spacy
import srsly

from scripts.workflow import train
from scripts.workflow.__main__ import main


@pytest.fixture
def step(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(name, *options):
        main([name, "--config", "cnn", *map(str, options)])
        return capsys.readouterr().out

    run("convert")
    return run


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


def test_an_interrupted_run_leaves_the_earlier_model(step, project, monkeypatch):
    step("train", "--epochs", 1)
    weights = project / "training/sample-cnn/model-best/pnrnet/model"
    before = weights.read_bytes()

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "sweep_thresholds", interrupt)
    with pytest.raises(KeyboardInterrupt):
        step("train", "--epochs", 1, "--seed", 2)
    assert weights.read_bytes() == before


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
        (["train", "--config", "paper"], "--vars.tagger and --vars.vectors"),
        (["package", "--config", "gpu"], "Run the `train` step first"),
        (["paper-tables", "--tables", "3"], "any of 2, 5, 6"),
    ],
)
def test_a_mistake_gets_one_message(step, arguments, message):
    with pytest.raises(SystemExit, match=message):
        step(*arguments)


def test_the_spancat_baseline_goes_through_the_same_steps(step, project, tiny_bert):
    config = ("--config", "benchmarks/spancat.cfg")
    printed = step("train", *config, "--encoder", tiny_bert, "--epochs", 100)
    nlp = spacy.load(project / "training/sample-spancat/model-best")
    assert f"Chose the threshold {nlp.get_pipe('spancat').cfg['threshold']} " in printed
    step("evaluate", *config)
    f1 = srsly.read_json(project / "metrics/sample-spancat.json")["overall"]["f"]
    assert 0 < f1 == nlp.meta["performance"]["spans_sc_f"]


def test_the_paper_config_tags_raw_text(step, project, tiny_bert, tagger_and_vectors, monkeypatch):
    monkeypatch.setenv("SPACY_CONFIG_OVERRIDES", "--components.pnrnet.model.width 32")
    options = ["--config", "paper", "--epochs", 1, "--encoder", tiny_bert]
    options += ["--vectors", tagger_and_vectors, "--tagger", tagger_and_vectors]
    assert "Mixed precision needs a GPU" in step("train", *options)
    no_threshold = {"components.pnrnet.threshold": 0.0}
    nlp = spacy.load(project / "training/sample-paper/model-best", config=no_threshold)
    doc = nlp("In England")
    assert doc[1].tag_ and nlp.vocab.has_vector("england") and doc.spans["sc"]
