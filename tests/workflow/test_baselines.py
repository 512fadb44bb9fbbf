import pytest
import spacy
from thinc.api import fix_random_seed

from benchmarks.baselines import make_preparer

from ..helpers import make_examples


def spancat_gradient(weight, drop):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    spancat = nlp.add_pipe("spancat")
    nlp.initialize(lambda: make_examples(nlp))
    scorer = spancat.model.get_ref("scorer").layers[0]
    # It starts at 0, where every span scores the same.
    scorer.get_param("W")[:, ::2] = 0.1
    make_preparer(weight)(nlp).update(make_examples(nlp), drop=drop, sgd=False)
    return scorer.get_grad("b")


def test_spancats_consistency_loss_acts_only_where_its_two_passes_differ():
    assert spancat_gradient(2, drop=0) == pytest.approx(2 * spancat_gradient(0, drop=0), rel=1e-3)
    assert spancat_gradient(2, drop=0.3) != pytest.approx(spancat_gradient(1, drop=0.3), rel=1e-3)
