"""The exported network gives what PyTorch's does."""

import pickle
from dataclasses import replace

import pytest
import spacy
import torch

import spacy_pnrnet as pnr
from spacy_pnrnet.deploy.optimize import optimize
from spacy_pnrnet.deploy.optimize.copies import export_networks
from spacy_pnrnet.lexicon.lexicon import Lexicon
from spacy_pnrnet.lexicon.matching import Term, TermMatcher
from spacy_pnrnet.model import thinc_model
from spacy_pnrnet.model.exported import ExportedNetwork

from ..helpers import NOTES, TEXTS, add_pnrnet, facts, fit, make_examples, note_examples

# One word, no word, and more windows than are joined at once.
ODD = ["Lima", " ", "", " ".join([*TEXTS, *NOTES] * 16), "Ana,\n\n  " * 50]


@pytest.fixture(scope="module")
def linked_path(clinical_path, tmp_path_factory):
    nlp = spacy.load(clinical_path)
    nlp.add_pipe("pnrnet_linker").add_terms([Term("Drug", "aspirin", "D2")])
    nlp.to_disk(path := tmp_path_factory.mktemp("linked"))
    return path


@pytest.fixture(scope="module")
def fast_path(linked_path, tmp_path_factory):
    path, allowed = tmp_path_factory.mktemp("cnn") / "fast", {"f1_loss": 0, "speedup": 0}
    limits = optimize.Tolerances(disagreement=0.001, **allowed)
    optimize.optimize(str(linked_path), path, None, limits)
    return path


def assert_same(docs, expected):
    assert any(doc.spans["sc"] for doc in expected)
    for ours, theirs in zip(map(pnr.mentions, docs), map(pnr.mentions, expected), strict=True):
        assert [replace(m, score=None) for m in ours] == [replace(m, score=None) for m in theirs]
        assert [m.score for m in ours] == pytest.approx([m.score for m in theirs], abs=1e-4)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_cnn_keeps_its_gaps_attributes_ids_and_scores(
    linked_path, fast_path, threads, monkeypatch
):
    expected = list(spacy.load(linked_path).pipe(texts := [*NOTES, *ODD]))
    assert pnr.mentions(expected[1])[1].kb_id == "D2"
    fast = pickle.loads(pickle.dumps(spacy.load(fast_path)))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(thinc_model, "batch_windows", lambda *_: pytest.fail("PyTorch ran it."))
    assert_same(list(fast.pipe(texts)), expected)


def test_other_settings_and_new_weights_are_not_hidden_by_it(linked_path, fast_path):
    short = {"components.pnrnet.model.min_proposal_score": 1.0}
    fast, plain = (spacy.load(path, config=short) for path in (fast_path, linked_path))
    assert_same(list(fast.pipe(NOTES)), list(plain.pipe(NOTES)))
    nlp, text = spacy.load(fast_path), next(iter(NOTES))
    assert facts(pnr.mentions(nlp(text))) == facts(NOTES[text])
    assert not fit(nlp, note_examples(nlp, {text: []}), steps=30)(text).spans["sc"]


def test_an_export_outlives_new_settings_but_not_changed_ones(fast_path):
    shim = thinc_model.get_shim(spacy.load(fast_path).get_pipe("pnrnet").model)
    saved = shim.exported.saved
    older = {name: value for name, value in saved["settings"].items() if name != "position_half"}
    for settings, fits in [(older, True), (older | {"max_mention_length": 3}, False)]:
        assert ExportedNetwork(**saved | {"settings": settings}).fits(shim.network) == fits


def test_the_papers_form_with_every_input():
    nlp = spacy.blank("en")
    model = {"form": "paper", "lstm_depth": 2, "char_width": 4, "decoder_depth": 1}
    pipe = add_pnrnet(nlp, model | {"pyramid_depth": 2}, threshold=0.05)
    pipe.lexicon = Lexicon(TermMatcher([Term("GPE", "Lima"), Term("PER", "the mayor")]))
    nlp.initialize(lambda: make_examples(nlp))
    expected = list(fit(nlp, steps=30).pipe(texts := [*TEXTS, *ODD[:3]]))
    assert_same(list(export_networks(nlp).pipe(texts)), expected)
