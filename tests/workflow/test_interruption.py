"""Training that is cut off, and run again."""

import shutil

import pytest
import spacy
import srsly

from spacy_pnrnet.pipeline.component import NestedEntityRecognizer

TRAIN = ("train", "--epochs", 20)


@pytest.fixture
def folder(project):
    shutil.rmtree(project / "training", ignore_errors=True)
    return project / "training/sample-cnn"


@pytest.fixture
def killed(step, monkeypatch):
    """Trains until the update with this number, which ends it with no chance to save."""

    def run(at, *options):
        update, calls = NestedEntityRecognizer.update, iter(range(at))

        def update_or_die(*arguments, **keywords):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return update(*arguments, **keywords)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(NestedEntityRecognizer, "update", update_or_die)
            step(*TRAIN, *options)

    return run


def weights(model):
    return (model / "pnrnet/model").read_bytes()


def test_the_same_command_carries_on_from_the_last_checkpoint(step, killed, folder):
    killed(14)
    first = folder / "run/attempt-1"
    done = srsly.read_json(first / "model-last/meta.json")["training"]["steps"]
    best = srsly.read_json(first / "model-best/meta.json")["performance"]["spans_sc_f"]
    assert done > 0 and f"Carrying on from step {done}," in step(*TRAIN)
    meta = spacy.load(folder / "model-best").meta
    assert meta["training"]["resumed_at_step"] == done
    assert meta["performance"]["spans_sc_f"] > best and not (folder / "run").exists()


def test_a_second_kill_leaves_both_earlier_models(step, killed, folder):
    step("train", "--epochs", 1)
    finished = weights(folder / "model-best")
    killed(14)
    so_far = weights(folder / "run/attempt-1/model-best")
    killed(1)
    assert weights(folder / "model-best") == finished
    assert weights(folder / "run/attempt-1/model-best") == so_far


def test_a_checkpoint_cut_off_while_it_was_saved_is_passed_over(step, killed, folder):
    killed(14)
    damaged = folder / "run/attempt-1/model-last/pnrnet/model"
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert "was cut off while it was being saved" in " ".join(step(*TRAIN).split())
    assert spacy.load(folder / "model-best")("Lima rose.").spans["sc"] is not None


def test_other_inputs_start_afresh_and_keep_the_unfinished_run(step, killed, folder):
    killed(14)
    so_far = weights(folder / "run/attempt-1/model-best")
    assert "Carrying on" not in step("train", "--epochs", 1)
    assert weights(folder / "interrupted-1/attempt-1/model-best") == so_far
