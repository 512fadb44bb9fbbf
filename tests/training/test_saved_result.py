"""What a run saves and reports belongs to the pipeline that it saves."""

import re

import pytest
import spacy
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.training.configs import SHIPPED

from ..helpers import MARKED, SMALL, TEXTS, found, note_rows, write_export, write_files

# No pipeline can know the last person, so full recall needs a threshold that lets errors in.
HARD = [*MARKED, "Nothing [PER much happened.]"]
NO_SPLIT = SMALL | {"hold_out": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_export(tmp_path / "all.jsonl", range(40))
    return tmp_path


@pytest.fixture(scope="module")
def redactor(trained_path, tmp_path_factory):
    """As `--min-recall` left a pipeline in version 0.1.2."""
    by_label = dict.fromkeys(["FAC", "GPE", "ORG", "PER"], 0.1)
    settings = {"label_thresholds": by_label, "keep_shape": False}
    nlp = spacy.load(trained_path, config={"components": {"pnrnet": settings}})
    nlp.meta.update(recipe={"min_recall": 0.98}, training={"recall_on_dev": {}})
    nlp.config["components"]["pnrnet"].update(settings)
    del nlp.get_pipe("pnrnet").cfg["chosen_thresholds"]
    nlp.to_disk(folder := tmp_path_factory.mktemp("redactor"))
    return folder


def test_the_meta_has_the_score_after_min_recall_has_added_mentions(folder):
    # Only a threshold that also lets in every unmarked "Lima" finds the marked ones.
    marked = ["[PER Ana] saw [GPE Lima].", *["[PER Ana] saw Lima."] * 3]
    for name, numbers in (("train", range(40)), ("dev", range(40, 80))):
        write_export(f"{name}.jsonl", numbers, marked)
    pnr.train("train.jsonl", "model", dev="dev.jsonl", min_recall=0.88, **SMALL)
    scores = pnr.evaluate("model", "dev.jsonl")["overall"]
    saved = srsly.read_json("model-training/scores.json")["overall"]
    meta = srsly.read_json("model/meta.json")["performance"]
    assert meta["spans_sc_f"] == pytest.approx(scores["f"]) and saved == pytest.approx(scores)
    assert scores["r"] == 1 and scores["p"] < 0.7


def test_a_threshold_that_the_user_gives_applies_to_every_label(redactor, spacy_cli, folder):
    assert found(spacy.load(redactor)(TEXTS[0]))
    strict = spacy.load(redactor, config={"components.pnrnet.threshold": 1.0})
    strict.to_disk("again")
    assert not found(strict(TEXTS[0])) and not found(spacy.load("again")(TEXTS[0]))
    write_files(folder, {"in/a.txt": TEXTS[0]})
    spacy_cli("pnrnet", "predict", redactor, "in", "out.jsonl", "--threshold", 1)
    assert [row["spans"] for row in srsly.read_jsonl("out.jsonl")] == [[]]


def test_fine_tuning_chooses_a_base_s_thresholds_again(redactor, folder):
    dev = write_export(folder / "dev.jsonl", range(70, 82), [HARD[3], HARD[5]])
    tuned = pnr.train(
        write_export(folder / "new.jsonl", range(100, 120), HARD),
        base=redactor,
        dev=dev,
        epochs=30,
        config="cnn",
        recipe="min_recall=0",
    )
    pipe = tuned.get_pipe("pnrnet")
    assert pipe.keep_shape and not pipe.label_thresholds


def test_a_label_with_a_dollar_sign_can_be_redacted(folder):
    def renamed(numbers):
        for row in note_rows(numbers):
            yield row | {"label": [[a, b, f"${{{label}}}$"] for a, b, label in row["label"]]}

    srsly.write_jsonl("all.jsonl", renamed(range(40)))
    srsly.write_jsonl("dev.jsonl", renamed(range(40, 80)))
    pnr.train("all.jsonl", "model", dev="dev.jsonl", min_recall=0.5, **SMALL)
    pipe = spacy.load("model").get_pipe("pnrnet")
    assert set(pipe.redaction.labels) == set(pipe.labels) and "${PER}$" in pipe.labels


def test_the_returned_pipeline_holds_no_word_of_the_dev_set(folder):
    dev = write_export(folder / "dev.jsonl", range(50, 56), ["[PER Ana] met [PER Quixotica]."])
    pnr.train("all.jsonl", dev=dev, **SMALL).to_disk("saved")
    assert "Quixotica" not in srsly.read_json("saved/vocab/strings.json")


def test_fine_tuning_adds_to_the_base_s_list_and_counts_it_in_the_baseline(folder):
    lists = {"a.csv": "term,label\nLima,GPE\nOslo,GPE\n", "b.csv": "term,label\nPeru,GPE\n"}
    write_files(folder, lists)
    pnr.train("all.jsonl", "base", terms="a.csv", keep_terms=True, **SMALL)
    meta = srsly.read_json("base/meta.json")
    srsly.write_json("base/meta.json", meta | {"optimized": "It runs on ONNX Runtime."})
    data = write_export(
        folder / "new.jsonl", range(100, 120), ["They left [GPE Peru] [DAY today]."]
    )
    dev = write_export(folder / "dev.jsonl", range(120, 126), ["They left [GPE Oslo] [DAY today]."])
    tuned = pnr.train(
        data, "tuned", base="base", terms="b.csv", keep_terms=True, dev=dev, epochs=30
    )
    terms = {term.pattern for term in tuned.get_pipe("pnrnet").lexicon.matcher.terms}
    assert terms == {"Lima", "Oslo", "Peru"} and "optimized" not in tuned.meta
    assert srsly.read_json("tuned-training/scores.json")["look_up"]["by_label"]["GPE"]["r"] == 1


def test_the_baseline_is_the_same_under_another_spans_key():
    overrides = SMALL["overrides"] | {"components.pnrnet.spans_key": "own"}
    pnr.train("all.jsonl", "usual", **SMALL)
    pnr.train("all.jsonl", "other", **SMALL | {"overrides": overrides})
    pnr.train("all.jsonl", "third", spans_key="own", **SMALL)
    scores = [
        srsly.read_json(f"{name}-training/scores.json") for name in ("usual", "other", "third")
    ]
    assert len({each["look_up"]["overall"]["f"] for each in scores} - {0}) == 1
    assert all(each["look_up"]["overall"]["f"] for each in scores)


def test_a_config_that_follows_abbreviations_already_keeps_its_one_component():
    config = spacy.util.load_config(SHIPPED / "cnn.cfg")
    config["nlp"]["pipeline"].append("pnrnet_abbreviations")
    config["components"]["pnrnet_abbreviations"] = {"factory": "pnrnet_abbreviations"}
    config.to_disk("own.cfg")
    nlp = pnr.train("all.jsonl", **SMALL | {"config": "own.cfg"})
    assert nlp.pipe_names == ["pnrnet", "pnrnet_abbreviations"]


def test_a_failure_in_scoring_leaves_the_old_pipeline_with_its_old_scores(folder, monkeypatch):
    def contents():
        files = [*folder.glob("model/**/*"), folder / "model-training/scores.json"]
        return {file: file.read_bytes() for file in files if file.is_file()}

    pnr.train("all.jsonl", "model", **SMALL)
    before = contents()
    monkeypatch.setattr("spacy_pnrnet.evaluation.scoring.render_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pnr.train("all.jsonl", "model", seed=1, **SMALL)
    assert contents() == before


def test_that_there_will_be_no_score_is_said_before_training(folder, tiny_bert, capsys):
    crowded = [" ".join(f"[PER P{n}x{i}] came" for i in range(40)) for n in range(30)]
    data = write_export(folder / "crowded.jsonl", range(30), crowded)
    pnr.train(data, config="cpu", encoder=tiny_bert, epochs=3)
    before = " ".join(capsys.readouterr().out.partition("Training for")[0].split())
    assert re.search(r"No score: a split needs about 48 documents.* 30,.*--folds", before)
    assert f"Encoder: {tiny_bert}" in before


def test_the_summary_sees_identifiers_under_any_spans_key(capsys):
    rows = list(note_rows(range(12), MARKED))
    for row in rows:
        spans = row.pop("label")
        row["spans"] = [{"start": a, "end": b, "label": c, "kb_id": "Q1"} for a, b, c in spans]
    srsly.write_jsonl("ids.jsonl", rows)
    pnr.train("ids.jsonl", spans_key="gold", **NO_SPLIT)
    assert "the gold has identifiers" in capsys.readouterr().out
