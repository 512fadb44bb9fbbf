import pytest
import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.training import proposals
from spacy_pnrnet.training.selection import Judge

from ..helpers import GOLD, TEXTS, found, initialized, make_examples

SETTING = "components.pnrnet.model.min_proposal_score"


def least(nlp):
    value = get_shim(nlp.get_pipe("pnrnet").model).settings.min_proposal_score
    assert nlp.config["components"]["pnrnet"]["model"]["min_proposal_score"] == value
    return value


@pytest.mark.parametrize(("candidates", "chosen"), [((1.0, 1e-5, 1e-6), 1e-5), ((1.0,), 0)])
def test_the_highest_that_loses_nothing_is_saved(
    trained, tmp_path, monkeypatch, candidates, chosen
):
    monkeypatch.setattr(proposals, "_CANDIDATES", candidates)
    trained.to_disk(tmp_path / "model")
    examples = make_examples(trained)
    facts = proposals.choose_on_dev(tmp_path / "model", Judge(examples, examples))
    nlp = spacy.load(tmp_path / "model")
    assert least(nlp) == facts.get("min_proposal_score", 0) == chosen
    assert [found(doc) for doc in nlp.pipe(TEXTS)] == GOLD


@pytest.mark.parametrize(
    ("model", "copies", "is_open"),
    [
        ({}, 100, True),
        ({}, 1, False),
        ({"form": "paper"}, 100, False),
        ({"min_proposal_score": 0.2}, 100, False),
    ],
)
def test_it_needs_a_large_dev_set_and_leaves_what_was_set(model, copies, is_open):
    nlp = initialized(model)
    examples = make_examples(nlp)
    assert proposals.is_open(nlp, Judge(examples, examples * copies)) == is_open


@pytest.mark.parametrize(("chosen", "expected"), [(0.01, 0), (None, 0.01)])
def test_fine_tuning_forgets_only_what_training_chose(trained_path, tmp_path, chosen, expected):
    base = spacy.load(trained_path, config={SETTING: 0.01})
    base.meta["training"] = {"min_proposal_score": chosen}
    base.to_disk(tmp_path / "base")
    docs = [example.reference for example in make_examples(base)]
    assert least(pnr.train(docs, base=tmp_path / "base", epochs=1)) == expected
