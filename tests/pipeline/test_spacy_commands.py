"""The shipped configs under spaCy's own commands."""

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_pnrnet.errors import InputError

from ..helpers import GOLD, ROOT, TEXTS, found, scored, write_corpus

CNN = ROOT / "configs/cnn.cfg"


def paths(corpus):
    return ["--paths.train", corpus, "--paths.dev", corpus]


def steps(count):
    return [
        *("--training.max_steps", count, "--training.eval_frequency", count),
        *("--training.optimizer.learn_rate.warmup_steps", 1),
    ]


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "gold.spacy")


def test_the_cnn_config_overfits(spacy_cli, corpus, tmp_path):
    spacy_cli("train", CNN, "-o", tmp_path, *paths(corpus), *steps(80))
    assert [found(doc) for doc in spacy.load(tmp_path / "model-best").pipe(TEXTS)] == GOLD


@pytest.mark.parametrize("name", ["cnn", "cpu", "gpu", "paper"])
def test_each_config_is_valid_and_trains(
    name, spacy_cli, corpus, tiny_bert, tagger_and_vectors, tmp_path
):
    options = paths(corpus)
    if name != "cnn":
        options += ["--vars.encoder", tiny_bert]
    if name in ("gpu", "paper"):
        options += ["--vars.mixed_precision", "false"]
    if name == "paper":
        options += ["--paths.vectors", tagger_and_vectors, "--paths.tagger", tagger_and_vectors]
        options += ["--components.pnrnet.model.width", 32]
    config = ROOT / f"configs/{name}.cfg"
    assert "Config is valid" in spacy_cli("debug", "config", config, *options)
    spacy_cli("train", config, "-o", tmp_path, *options, *steps(2))
    nlp = spacy.load(tmp_path / "model-last", config={"components.pnrnet.threshold": 0.0})
    assert nlp.get_pipe("pnrnet").labels == ("FAC", "GPE", "ORG", "PER")
    assert nlp(TEXTS[0]).spans["sc"]


def test_training_stops_before_step_one_with_no_gold(spacy_cli, tmp_path):
    corpus = write_corpus(tmp_path / "gold.spacy", key="entities")
    with pytest.raises(InputError, match=r"doc.spans\['entities'\]"):
        spacy_cli("train", CNN, "-o", tmp_path, *paths(corpus))
    assert not (tmp_path / "model-last").exists()


def test_init_labels_feeds_initialize(spacy_cli, corpus, tmp_path):
    spacy_cli("init", "labels", CNN, tmp_path, *paths(corpus))
    assert srsly.read_json(tmp_path / "pnrnet.json") == ["FAC", "GPE", "ORG", "PER"]
    srsly.write_json(tmp_path / "pnrnet.json", ["PER", "VEH"])
    config = spacy.util.load_config(CNN, {"paths.train": str(corpus), "paths.dev": str(corpus)})
    labels = {"@readers": "spacy.read_labels.v1", "path": str(tmp_path / "pnrnet.json")}
    config["initialize"]["components"] = {"pnrnet": {"labels": labels}}
    nlp = spacy.training.initialize.init_nlp(config)
    assert nlp.get_pipe("pnrnet").labels == ("PER", "VEH", "FAC", "GPE", "ORG")


def test_evaluate(spacy_cli, trained_path, corpus, tmp_path):
    spacy_cli("evaluate", trained_path, corpus, "--output", tmp_path / "scores.json")
    scores = srsly.read_json(tmp_path / "scores.json")
    assert scores["spans_sc_f"] == scores["spans_sc_per_type"]["ORG"]["f"] == 1.0


def test_apply_keeps_spans_and_scores(spacy_cli, trained, trained_path, tmp_path):
    srsly.write_jsonl(tmp_path / "texts.jsonl", [{"text": text} for text in TEXTS])
    spacy_cli("apply", trained_path, tmp_path / "texts.jsonl", tmp_path / "tagged.spacy")
    docs = DocBin().from_disk(tmp_path / "tagged.spacy").get_docs(spacy.blank("en").vocab)
    assert list(map(scored, docs)) == [pytest.approx(scored(trained(t)), abs=1e-4) for t in TEXTS]


def test_find_threshold(spacy_cli, trained_path, corpus):
    arguments = (trained_path, corpus, "pnrnet", "threshold", "spans_sc_f", "-n", 3)
    assert "Best threshold: 0.5 " in spacy_cli("find-threshold", *arguments)
