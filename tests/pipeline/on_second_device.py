"""Run by test_second_device.py, in a process of its own."""

from pathlib import Path

import pytest
import spacy
import torch
from thinc.api import fix_random_seed, get_current_ops

import spacy_pnrnet as pnr
from spacy_pnrnet.deploy.optimize.optimize import Tolerances, optimize
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.pipeline.device import using_device
from spacy_pnrnet.training.stages import fitting as loop

from ..helpers import (
    GOLD,
    NOTES,
    SMALL_MODEL,
    TEXTS,
    add_pnrnet,
    facts,
    found,
    gradients,
    initialized,
    make_examples,
    note_examples,
    piecewise,
    scored,
    transformer,
    write_export,
)
from ..second_device import DEVICE, simulated_gpu

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


@pytest.fixture
def gpu():
    with simulated_gpu() as state:
        state.counts.clear()
        state.largest_tensor = None
        yield state


def device_of(nlp):
    (device,) = {each.device for each in get_shim(nlp.get_pipe("pnrnet").model)._model.parameters()}
    return device


def on_bert(tiny_bert, gpu_id, **model):
    encoder = {**transformer(tiny_bert), "transformer_config": NO_DROPOUT}
    with using_device(gpu_id):
        return initialized({"tok2vec": piecewise(encoder, batch_tokens=64), **model}, threshold=0.0)


@pytest.mark.parametrize("config", ["cpu", "gpu", "paper"])
def test_a_shipped_config_goes_through_every_stage(
    config, gpu, tiny_bert, tagger_and_vectors, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_export("all.jsonl", range(10))
    Path("terms.csv").write_text("id,term,label\nQ1,Lima,GPE\nQ2,Peru,GPE\n")
    sizes = {name: SMALL_MODEL[name] for name in ("width", "feed_forward_width", "pyramid_depth")}
    overrides = {f"components.pnrnet.model.{name}": value for name, value in sizes.items()}
    overrides |= {"training.optimizer.learn_rate.initial_rate": 0.002, "recipe.rounds": 1}
    overrides |= {"recipe.checkpoints": 2, "recipe.threshold": 0.01, "recipe.consistency_weight": 2}
    options = {"terms": "terms.csv", "link": True, "unlabelled": ["Bo left Lima."], "empty": "gold"}
    options |= {"config": config, "encoder": tiny_bert, "epochs": 8, "overrides": overrides}
    if config == "paper":
        options |= {"vectors": tagger_and_vectors, "tagger": tagger_and_vectors}
        overrides["components.pnrnet.model.learn_rate_scale"] = 1

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        # Just after the first checkpoint.
        patch.setattr(loop, "_describe", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        pnr.train("all.jsonl", "model", **options)
    nlp = pnr.train("all.jsonl", "model", **options)
    account = nlp.meta["training"]
    assert account["resumed_at_step"] and account["self_training"]["rounds"] == 1
    assert device_of(nlp) == DEVICE and "pnrnet_linker" in nlp.pipe_names
    assert gpu.counts["operations"] > 10_000

    # The process's own device is as it was.
    on_cpu = spacy.load("model")
    assert get_current_ops().device_type == device_of(on_cpu).type == "cpu"
    exact = {"components.pnrnet.model.tok2vec.encoder.bfloat16": False}
    expected = scored(pnr.load("model", -1, config=exact)(TEXTS[1]))
    assert expected and scored(pnr.load("model")(TEXTS[1])) == pytest.approx(expected, abs=1e-4)

    write_export("more.jsonl", range(3), ["[VEH A bus] left [GPE Lima]."])
    # This base finds none of these mentions, so it needs enough steps to learn them afresh.
    tuned = pnr.train("more.jsonl", base="model", epochs=15, recipe="base_shares=[0.1]")
    assert device_of(tuned) == DEVICE and "VEH" in tuned.get_pipe("pnrnet").labels

    # Nothing of the export depends on the config, and it is slow.
    if config == "gpu":
        optimize("model", Path("fast"), None, Tolerances(disagreement=1, f1_loss=100, speedup=0))
        assert device_of(fast := pnr.load("fast")).type == "cpu" and fast(TEXTS[1]).spans["sc"]


def test_a_cnn_with_gaps_and_attributes_gives_the_cpus_mentions_and_loss(gpu, clinical_path):
    nlp, on_cpu = pnr.load(clinical_path), pnr.load(clinical_path, -1)
    assert device_of(nlp) == DEVICE
    for doc, gold in zip(nlp.pipe(NOTES, batch_size=1), NOTES.values(), strict=True):
        assert facts(pnr.mentions(doc)) == facts(gold)
    losses = [each.update(note_examples(each), sgd=False) for each in (nlp, on_cpu)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)


def test_a_shared_transformer_on_the_cpu_learns_from_the_network_on_the_gpu(gpu, tiny_bert):
    def learn(gpu_id):
        nlp = spacy.blank("en")
        model = {"name": str(tiny_bert), "transformer_config": NO_DROPOUT}
        shared = nlp.add_pipe("transformer", config={"model": model})
        listener = {"@architectures": "spacy-transformers.TransformerListener.v1"}
        with using_device(gpu_id):
            add_pnrnet(nlp, {"tok2vec": listener | {"pooling": {"@layers": "reduce_mean.v1"}}})
        nlp.initialize(lambda: make_examples(nlp))
        nlp.update(make_examples(nlp), sgd=False)
        return shared.model.transformer.get_input_embeddings().weight.grad

    torch.testing.assert_close(learn(0), learn(-1), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("model", [{}, {"consistency_weight": 2}, {"form": "paper"}])
def test_a_step_and_a_batch_wait_twice_however_many_parts_they_have(gpu, tiny_bert, model):
    nlp = on_bert(tiny_bert, 0, batch_tokens=30, **model)
    optimizer, examples = nlp.create_optimizer(), make_examples(nlp) * 4
    for work in (lambda: nlp.update(examples, sgd=optimizer), lambda: list(nlp.pipe(TEXTS * 4))):
        gpu.counts.clear()
        work()
        assert gpu.counts["waits"] == 2


def test_the_next_batch_is_read_before_the_host_waits(gpu, tiny_bert):
    nlp, waits = on_bert(tiny_bert, 0), []
    texts = (waits.append(gpu.counts["waits"]) or text for text in TEXTS)
    gpu.counts.clear()
    assert [doc.text for doc in nlp.pipe(texts, batch_size=1)] == TEXTS
    assert waits == [0, 0, 2, 4, 6]


@pytest.mark.parametrize("largest", [30_000, 60_000])
def test_a_batch_that_does_not_fit_gives_the_same_in_parts(gpu, tiny_bert, largest, caplog):
    def run(limit):
        nlp = on_bert(tiny_bert, 0)
        fix_random_seed(0)
        # Gradients from before the failure must survive it.
        nlp.update(make_examples(nlp), sgd=False)
        gpu.largest_tensor = limit
        loss = nlp.update(make_examples(nlp) * 8, sgd=False)["pnrnet"]
        failures = gpu.counts["out of memory"]
        best = [max(scored(doc).values()) for doc in nlp.pipe(TEXTS * 16)]
        assert (0 < failures < gpu.counts["out of memory"]) == bool(limit)
        gpu.largest_tensor = None
        return loss, best, gradients(nlp)

    torch.testing.assert_close(run(None), run(largest), atol=1e-3, rtol=1e-3)
    assert "ran out of memory" in caplog.text


def test_what_cannot_fit_is_an_error(gpu, trained_path):
    nlp = pnr.load(trained_path)
    assert found(nlp(TEXTS[0])) == GOLD[0]
    gpu.largest_tensor = 10
    for work in (lambda: nlp(TEXTS[0]), lambda: nlp.update(make_examples(nlp))):
        with pytest.raises(torch.OutOfMemoryError):
            work()


def test_the_word_head_learns_and_scores_as_on_a_cpu(gpu, tiny_bert):
    with using_device(0):
        nlp = on_bert(tiny_bert, 0)
        (pipe := nlp.get_pipe("pnrnet")).cfg["word_head"] = True
        assert nlp.update(make_examples(nlp))["pnrnet_words"] > 0 and device_of(nlp) == DEVICE
        (ours,) = pipe.score_words([nlp.make_doc(TEXTS[2])])
    get_shim(pipe.model).move_to(torch.device("cpu"))
    (expected,) = pipe.score_words([nlp.make_doc(TEXTS[2])])
    assert ours.word_scores["FAC"] == pytest.approx(expected.word_scores["FAC"], abs=1e-4)


def test_the_gpu_config_certifies_a_recall(gpu, tiny_bert, tmp_path):
    data = write_export(tmp_path / "all.jsonl", range(10))
    dev = write_export(tmp_path / "dev.jsonl", range(20, 40))
    nlp = pnr.train(data, config="gpu", encoder=tiny_bert, epochs=12, dev=dev, min_recall=0.5)
    assert device_of(nlp) == DEVICE and "at least 50%" in nlp.meta["redaction"]
    assert "Lima" not in pnr.redact(nlp(TEXTS[1]))
