"""Training on two passes, with a loss on their disagreement."""

import pytest
import spacy
import torch
from spacy.training import Example
from thinc.api import fix_random_seed
from torch.distributions import Categorical, kl_divergence

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.network.loss import disagreement

from ..helpers import (
    GOLD,
    SMALL_CNN,
    TEXTS,
    add_pnrnet,
    fit,
    found,
    gradients,
    initialized,
    make_examples,
    piecewise,
    transformer,
)


def loss_of(nlp, examples=None):
    fix_random_seed(0)
    return nlp.update(examples or make_examples(nlp), sgd=False)["pnrnet"]


def test_disagreement_is_the_mean_of_both_divergences_over_real_spans():
    torch.manual_seed(0)
    first, second = (3 * torch.randn(2, 2, 3, 5, 4)).log_softmax(-1)
    mask = torch.rand(2, 3, 5) < 0.5
    p, q = Categorical(logits=first[mask]), Categorical(logits=second[mask])
    expected = (kl_divergence(p, q) + kl_divergence(q, p)).sum() / 2
    torch.testing.assert_close(disagreement(first, second, mask), expected)


@pytest.mark.parametrize("wrap", [piecewise, dict], ids=["piecewise", "bare"])
def test_without_dropout_two_passes_teach_what_one_does(tiny_bert, wrap):
    def loss_and_gradients(weight):
        still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        encoder = wrap({**transformer(tiny_bert), "transformer_config": still})
        # So few words at once make several batches of windows.
        nlp = initialized({"tok2vec": encoder, "consistency_weight": weight, "batch_tokens": 20})
        return loss_of(nlp), gradients(nlp)

    torch.testing.assert_close(loss_and_gradients(2), loss_and_gradients(0), atol=1e-3, rtol=1e-3)


def test_the_encoders_own_dropout_makes_the_passes_differ(tiny_bert):
    encoder = piecewise(transformer(tiny_bert))
    one, two, three = (
        loss_of(initialized({"tok2vec": encoder, "consistency_weight": weight}))
        for weight in (100, 200, 300)
    )
    assert two - one > 1
    assert three - two == pytest.approx(two - one, rel=1e-3)


@pytest.mark.parametrize("model", [{}, {"tok2vec": None}, {"queries": "learned"}])
def test_unannotated_and_empty_docs_add_no_loss(model):
    nlp = initialized({**model, "consistency_weight": 2, "dropout": 0.3})
    examples = [Example(nlp.make_doc(text), nlp.make_doc(text)) for text in ("", *TEXTS)]
    assert loss_of(nlp, examples) == 0
    assert loss_of(nlp, examples + make_examples(nlp)) > 0


def test_it_learns_and_loads_again(tmp_path):
    fit(initialized({"consistency_weight": 2, "dropout": 0.1})).to_disk(tmp_path)
    assert [found(doc) for doc in spacy.load(tmp_path).pipe(TEXTS)] == GOLD


def test_a_listener_is_refused():
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec", config={"model": SMALL_CNN})
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
    add_pnrnet(nlp, {"tok2vec": listener, "consistency_weight": 2})
    nlp.initialize(lambda: make_examples(nlp))
    with pytest.raises(InputError, match="listens to a shared one"):
        nlp.update(make_examples(nlp))


def test_a_negative_weight_is_refused():
    with pytest.raises(InputError, match="consistency_weight"):
        initialized({"consistency_weight": -1})


def test_each_loss_is_reported_by_name_with_its_weight():
    def losses(**weights):
        nlp = initialized({"dropout": 0.3, "consistency_weight": 1, **weights})
        fix_random_seed(0)
        return nlp.update(make_examples(nlp), sgd=False, losses={"pnrnet_proposals": 1000.0})

    plain, weighted = losses(), losses(class_weight=2, boundary_weight=3, consistency_weight=4)
    names = [f"pnrnet_{name}" for name in ("proposals", "classes", "boundaries", "consistency")]
    assert plain.keys() == {
        "pnrnet",
        "pnrnet_fragments",
        "pnrnet_attributes",
        "pnrnet_words",
        *names,
    }
    assert [weighted[name] / plain[name] for name in names] == pytest.approx([1, 2, 3, 4])
    assert sum(plain[name] for name in names) == pytest.approx(1000 + plain["pnrnet"])
