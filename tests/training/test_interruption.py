"""Training that is cut off, and run again."""

import pytest
import srsly

import spacy_pnrnet as pnr
from spacy_pnrnet.pipeline.recognizer.component import NestedEntityRecognizer
from spacy_pnrnet.training import output as model_folder
from spacy_pnrnet.training import run
from spacy_pnrnet.training.stages import fitting as loop
from spacy_pnrnet.training.stages import sequence as stages

from ..helpers import SMALL, TEXTS, write_export, write_files

# Several batches an epoch, so that a run stops inside one, and dropout, which draws numbers.
OVERRIDES = {"training.batcher.size": 60, "components.pnrnet.model.dropout": 0.1}
OPTIONS = {**SMALL, "epochs": 7, "overrides": SMALL["overrides"] | OVERRIDES}


@pytest.fixture
def data(tmp_path):
    return write_export(tmp_path / "all.jsonl", range(30))


@pytest.fixture
def updates(monkeypatch):
    """Each update's loss. Setting `limit` ends a run there, with no chance to save."""
    update = NestedEntityRecognizer.update

    class Updates(list):
        limit = None

    def watched(pipe, examples, *, losses, **keywords):
        if len(seen) == seen.limit:
            raise KeyboardInterrupt
        own = update(pipe, examples, losses={}, **keywords)
        seen.append(own["pnrnet"])
        return own

    seen = Updates()
    monkeypatch.setattr(NestedEntityRecognizer, "update", watched)
    return seen


def kill(updates, at, data, output, **options):
    updates.clear()
    updates.limit = at
    with pytest.raises(KeyboardInterrupt):
        pnr.train(data, output, **OPTIONS | options)
    updates.clear()
    updates.limit = None


def weights(model):
    return (model / "pnrnet/model").read_bytes()


@pytest.mark.parametrize("fused", [False, True])
def test_a_resumed_run_takes_the_steps_of_one_that_never_stopped(
    data, updates, tmp_path, tiny_bert, fused
):
    options = {}
    if fused:
        own = {key: value for key, value in OPTIONS["overrides"].items() if ".encoder." not in key}
        own["training.optimizer.learn_rate.initial_rate"] = 0.002
        own["training.batcher.size"] = 100
        options = {"config": "cpu", "encoder": tiny_bert, "overrides": own}
    pnr.train(data, tmp_path / "whole", **OPTIONS | options)
    whole = list(updates)
    kill(updates, len(whole) // 2, data, tmp_path / "cut", **options)
    resumed = pnr.train(data, tmp_path / "cut", **OPTIONS | options)
    done = resumed.meta["training"]["resumed_at_step"]
    assert done == 2 * len(whole) // 5 and updates == pytest.approx(whole[done:], rel=1e-4)
    assert not (tmp_path / "cut-training/run").exists()


def test_a_kill_leaves_the_earlier_pipeline_and_other_inputs_start_afresh(data, updates, tmp_path):
    model, work = tmp_path / "model", tmp_path / "model-training"
    pnr.train(data, model, **OPTIONS)
    finished, steps = weights(model), len(updates)
    kill(updates, steps - 1, data, model, seed=1)
    so_far = (work / "run/best/model-0/model").read_bytes()
    kill(updates, 1, data, model, seed=1)
    assert (weights(model), (work / "run/best/model-0/model").read_bytes()) == (finished, so_far)
    pnr.train(data, model, **OPTIONS, seed=2)
    assert srsly.read_json(model / "meta.json")["training"]["resumed_at_step"] == 0
    assert (work / "interrupted-1/best/model-0/model").read_bytes() == so_far


STAGES = {
    "labelling": (stages, "label"),
    "fitting": (stages, "fit"),
    "a round": (loop.Trainer, "update"),
    "self-training": (stages, "self_train"),
    "finishing": (stages, "finish"),
    "linking": (run, "add_linker"),
    "saving": (model_folder, "publish"),
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A run with every stage: its options, and what it gave."""
    folder = tmp_path_factory.mktemp("whole")
    write_files(folder, {"terms.csv": "term,label,id\nLima,GPE,Q1\nPeru,GPE,Q2\n"})
    options = OPTIONS | {
        "data": write_export(folder / "all.jsonl", range(15)),
        "epochs": 10,
        "hold_out": False,
        "terms": folder / "terms.csv",
        "link": True,
        "unlabelled": [f"{text} 77" for text in TEXTS],
        "overrides": SMALL["overrides"] | {"recipe.abbreviations": True, "recipe.rounds": 2},
    }
    return options, pnr.train(output=folder / "model", **options)


@pytest.mark.parametrize("stage", STAGES)
def test_a_run_that_is_killed_after_any_stage_ends_the_same(whole, stage, tmp_path, monkeypatch):
    (options, expected), (owner, name) = whole, STAGES[stage]
    real, model = getattr(owner, name), write_files(tmp_path / "model", {".git/HEAD": "main"})

    def fatal(*arguments):
        real(*arguments)
        if stage != "a round" or arguments[0].rate < 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, name, fatal)
        pnr.train(output=model, **options)
    nlp = pnr.train(output=model, **options)
    assert nlp.pipe_names == ["pnrnet", "pnrnet_abbreviations", "pnrnet_linker"]
    assert pnr.mentions(nlp(TEXTS[1])) == pnr.mentions(expected(TEXTS[1])) != []
    assert (model / ".git/HEAD").read_text() == "main"
