"""New labels, learning rates and the optimizer."""

import copy
from unittest.mock import Mock

import numpy
import pytest
import spacy
import torch
from spacy.util import registry
from thinc.api import SGD, Adam

from spacy_pnrnet import set_coverage
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.model.backend.optimizer import FusedAdam
from spacy_pnrnet.pipeline.recognizer import component

from ..helpers import (
    GOLD,
    MARKED,
    ROOT,
    TEXTS,
    encoder_of,
    fit,
    found,
    initialized,
    make_example,
    make_examples,
    parse,
    piecewise,
    scored,
    transformer,
    write_corpus,
)


def head_weights(nlp):
    network = nlp.get_pipe("pnrnet").model.shims[0].network
    return torch.cat([weights.detach().flatten() for weights in network.parameters()])


def test_a_new_label_changes_nothing_until_it_is_trained(trained, trained_path, tmp_path):
    nlp = spacy.load(trained_path)
    assert nlp.get_pipe("pnrnet").add_label("VEH") == 1
    nlp.to_disk(tmp_path / "added")
    nlp = spacy.load(tmp_path / "added")
    assert [scored(nlp(text)) for text in TEXTS] == [scored(trained(text)) for text in TEXTS]

    new = "[VEH A bus] left [GPE Lima]."
    examples = [make_example(nlp, marked) for marked in (new, *MARKED)]
    fit(nlp, examples, steps=60, rate=0.002).to_disk(tmp_path / "tuned")
    nlp = spacy.load(tmp_path / "tuned")
    assert [found(nlp(example.text)) for example in examples] == [parse(new)[1], *GOLD]


def test_a_label_can_be_added_between_two_steps_of_one_optimizer():
    nlp, optimizer = initialized(), Adam(0.005)
    nlp.update(make_examples(nlp), sgd=optimizer)
    nlp.get_pipe("pnrnet").add_label("VEH")
    for _ in range(40):
        nlp.update([make_example(nlp, "[VEH A bus] left.")], sgd=optimizer)
    assert found(nlp("A bus left.")) == {(0, 5, "VEH")}


def test_the_schedule_reaches_the_head():
    nlp = initialized()
    optimizer = Adam((rate for rate in [0.0, 1e-3]), L2=0.0)
    before = head_weights(nlp)
    nlp.update(make_examples(nlp), sgd=optimizer)
    assert torch.equal(head_weights(nlp), before)
    optimizer.step_schedules()
    nlp.update(make_examples(nlp), sgd=optimizer)
    assert (head_weights(nlp) - before).abs().max().item() == pytest.approx(1e-3, rel=0.02)


def test_gradients_accumulate_over_updates():
    def gradient(sizes):
        nlp = initialized({"tok2vec": None})
        examples = iter(make_examples(nlp))
        for size in sizes:
            nlp.update([next(examples) for _ in range(size)], sgd=False)
        return nlp.get_pipe("pnrnet").model.shims[0].network.span_classifier.weight.grad

    torch.testing.assert_close(gradient([2, 3]), gradient([5]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("clip", "decay"), [(0.0, 0.0), (1.0, 0.0), (1.0, 0.005)])
def test_fused_adam_steps_as_thincs_does(clip, decay):
    random = numpy.random.default_rng(0)
    ours = FusedAdam(0.01, clip, decay)
    thincs = Adam(0.01, L2=decay, grad_clip=clip, use_averages=False)
    weights = [numpy.ones((3, 4), dtype="float32") for _ in range(2)]
    for size in (0.1, 10, 0.1, 3):
        gradient = (size * random.normal(size=(3, 4))).astype("float32")
        for optimizer, values in zip((ours, thincs), weights, strict=True):
            _, left = optimizer((0, "W"), values, gradient.copy(), lr_scale=2.0)
            assert not left.any()
    assert (weights[0] != 1).all()
    numpy.testing.assert_allclose(*weights, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["FusedAdam", "Adam", "SGD"])
def test_the_encoder_and_the_network_take_one_clipped_step(algorithm, tiny_bert):
    nlp = initialized({"tok2vec": piecewise(transformer(tiny_bert)), "learn_rate_scale": 3})
    (shim,) = (shim for node in nlp.get_pipe("pnrnet").model.walk() for shim in node.shims)
    ours, theirs = shim._model, copy.deepcopy(shim._model)
    groups = [
        {"params": theirs[n].parameters(), "lr": r}
        for n, r in (("encoder", 0.01), ("network", 0.03))
    ]
    if algorithm == "SGD":
        optimizer, reference = SGD(0.01, grad_clip=2.0), torch.optim.SGD(groups)
    else:
        optimizer = {"FusedAdam": FusedAdam, "Adam": Adam}[algorithm](0.01, grad_clip=2.0, L2=0.1)
        reference = torch.optim.AdamW(groups, weight_decay=0.1)
    for example in make_examples(nlp):
        nlp.update([example], sgd=False)
        for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = None if own.grad is None else own.grad.clone()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 2.0)
        reference.step()
        nlp.get_pipe("pnrnet").finish_update(optimizer)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_an_example_is_prepared_once_until_it_changes(tiny_bert, monkeypatch):
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    nlp = initialized(
        {"tok2vec": piecewise(transformer(tiny_bert) | {"transformer_config": still})}
    )
    calls = Mock()
    for owner, name in ((component, "align_gold"), (encoder_of(nlp).wordpiecer, "_tokenize")):
        getattr(calls, name).side_effect = getattr(owner, name)
        monkeypatch.setattr(owner, name, getattr(calls, name))

    def loss(example):
        return nlp.update([example], sgd=False)["pnrnet"]

    example = make_example(nlp, "[PER Ana] met [GPE Lima]")
    assert loss(example) == loss(example)
    assert calls.align_gold.call_count == calls._tokenize.call_count == 1
    example.reference.spans["sc"] = list(example.reference.spans["sc"])[1:]
    assert loss(example) == loss(make_example(nlp, "Ana met [GPE Lima]"))
    complete = loss(example)
    set_coverage(example.reference, partial=True)
    assert loss(example) != complete


@pytest.mark.parametrize(
    ("settings", "grad_factor", "moved"),
    [({}, 1, [True, True]), ({"freeze_embeddings": True}, 1, [False, True]), ({}, 0, [False] * 2)],
)
def test_which_of_the_encoders_weights_move(tiny_bert, settings, grad_factor, moved):
    encoder = {**transformer(tiny_bert), "grad_factor": grad_factor}
    nlp = initialized({"tok2vec": piecewise(encoder, **settings)})
    bert = encoder_of(nlp).transformer
    watched = [bert.get_input_embeddings().weight, bert.encoder.layer[0].output.dense.weight]
    before = [weights.detach().clone() for weights in watched]
    nlp.update(make_examples(nlp), sgd=Adam(1e-3, L2=0.0))
    assert [not torch.equal(*pair) for pair in zip(watched, before, strict=True)] == moved


def test_batches_can_be_sized_in_wordpieces(tiny_bert):
    count = registry.misc.get("spacy_pnrnet.wordpiece_count.v1")(str(tiny_bert))
    # [CLS] ana x ##y ##z [SEP]
    assert count(make_example(spacy.blank("en"), "Ana xyz")) == 6


def test_training_stops_if_only_dev_lacks_the_key(spacy_cli, tmp_path):
    train, dev = write_corpus(tmp_path / "a.spacy"), write_corpus(tmp_path / "b.spacy", key="gold")
    with pytest.raises(InputError, match=r"b.spacy: .* doc.spans\['gold'\]"):
        spacy_cli("train", ROOT / "configs/cnn.cfg", "--paths.train", train, "--paths.dev", dev)


def test_a_corpus_of_nothing_but_long_mentions_is_learned():
    nlp = initialized()
    marked = [f"We saw [FAC the mill {'by the river ' * n}in Peru] then." for n in (4, 6, 19)]
    examples = [make_example(nlp, text) for text in marked]
    assert [len(example.reference.spans["sc"][0]) for example in examples] == [16, 22, 61]
    assert fit(nlp, examples, steps=120).evaluate(examples)["spans_sc_f"] == 1


def test_a_label_nests_in_itself_to_depth_four():
    nlp = initialized()
    example = make_example(nlp, "[ORG [ORG the [ORG [ORG Peru] Bank] board] staff] of [ORG Peru]")
    doc = fit(nlp, [example], steps=120)(example.text)
    assert len(doc.spans["sc"]) == 5 and found(doc) == found(example.reference)


def test_fused_adam_steps_arrays_that_the_default_device_would_copy(monkeypatch):
    # As with Apple's MPS: Thinc's arrays are NumPy's, and its tensors are somewhere else.
    monkeypatch.setattr("thinc.util.get_torch_default_device", lambda: torch.device("meta"))
    weights, gradient = numpy.ones(3, dtype="float32"), numpy.float32([1, -2, 0])
    weights, gradient = FusedAdam(0.1, grad_clip=1.0)((0, "W"), weights, gradient)
    assert weights.tolist() == pytest.approx([0.9, 1.1, 1]) and not gradient.any()
