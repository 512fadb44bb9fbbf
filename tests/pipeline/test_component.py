import math

import pytest
import spacy
import torch
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Adam

from spacy_pnrnet.errors import InputError

from ..helpers import (
    GOLD,
    TEXTS,
    add_pnrnet,
    fit,
    found,
    initialized,
    make_example,
    make_examples,
    run_python,
)


def test_learns_nested_long_and_doubly_labelled_mentions(trained):
    assert [found(doc) for doc in trained.pipe(TEXTS)] == GOLD
    assert trained.evaluate(make_examples(trained))["spans_sc_f"] == 1.0


def test_learns_crossing_mentions():
    nlp = initialized()
    example = make_example(nlp, "the New York Stock Exchange Tower fell")
    gold = example.reference
    gold.spans["sc"] = [Span(gold, 1, 5, "ORG"), Span(gold, 3, 6, "FAC")]
    assert found(fit(nlp, [example], steps=50)(gold.text)) == found(gold)


@pytest.mark.parametrize(
    "model",
    [
        {"form": "paper"},
        {"form": "paper", "position_half": True, "empty_weight": 0.3},
        {"queries": "learned"},
        {"keys": "tokens"},
    ],
    ids=str,
)
def test_the_papers_form_and_its_ablations_learn(model):
    nlp = initialized(model)
    fit(nlp, make_examples(nlp)[:2], steps=120)
    assert [found(doc) for doc in nlp.pipe(TEXTS[:2])] == GOLD[:2]


def test_without_refinement_only_short_mentions_are_found():
    nlp = fit(initialized({"decoder_depth": 0}), steps=60)
    doc = nlp(TEXTS[0])
    assert {span.text for span in doc.spans["sc"]} == {"Bank of England", "England"}
    assert nlp.get_pipe("pnrnet").gold_report.unusable == {"longer than `pyramid_depth` (4)": 2}


def test_spans_are_ordered_and_scores_belong_to_them(trained_path):
    nlp = spacy.load(trained_path, config={"components.pnrnet.threshold": 0.0})
    doc = nlp(TEXTS[0])
    spans = doc.spans["sc"]
    order = [(span.start, -span.end) for span in spans]
    scores = spans.attrs["scores"]
    assert order == sorted(order) and len(spans) > len(GOLD[0])
    assert scores.dtype == "float32" and scores.min() >= 0 and scores.max() <= 1
    pairs = zip(spans, scores, strict=True)
    assert {(s.start_char, s.end_char, s.label_) for s, p in pairs if p > 0.5} == GOLD[0]


def test_unlikely_spans_can_be_left_out_of_the_queries(trained_path):
    def tag(least):
        overrides = {"threshold": 0.0, "model.min_proposal_score": least}
        config = {f"components.pnrnet.{name}": value for name, value in overrides.items()}
        nlp = spacy.load(trained_path, config=config)
        docs = list(nlp.pipe(TEXTS))
        assert [found(doc) for doc in docs] == [found(nlp(text)) for text in TEXTS]
        return found(docs[0])

    every, likely = tag(0.0), tag(0.1)
    # A query for each gold mention. The long one's end depends on the queries around it.
    assert len(likely) == len(GOLD[0]) < len(every)
    assert {(4, 19, "ORG"), (12, 19, "GPE")} <= likely


def test_proposals_stop_at_the_pyramids_depth(trained):
    (proposals,) = trained.get_pipe("pnrnet").propose([trained.make_doc(TEXTS[2])])
    assert [(span.start, span.end, span.label) for span in proposals] == [
        (2, 6, "FAC"),
        (14, 15, "GPE"),
    ]


def test_both_factories_need_no_import_and_no_download():
    code = (
        "import spacy; nlp = spacy.blank('en')\n"
        "for name in ('nested_ner', 'pnrnet'): nlp.add_pipe(name).add_label('X')\n"
        "nlp.initialize(); print(list(nlp('A short text.').spans))"
    )
    assert run_python("-c", code).stdout.strip() == "['sc']"


def test_a_taken_alias_is_left_alone():
    code = (
        "import spacy\n"
        "spacy.Language.component('nested_ner', func=lambda doc: doc)\n"
        "nlp = spacy.blank('en'); nlp.add_pipe('pnrnet')\n"
        "print(type(nlp.add_pipe('nested_ner')).__name__)"
    )
    assert run_python("-c", code).stdout.strip() == "function"


@pytest.mark.parametrize("text", ["Some text.", ""])
def test_an_untrained_component_says_so(text):
    nlp = spacy.blank("en")
    nlp.add_pipe("pnrnet")
    with pytest.raises(InputError, match=r"untrained.*spacy train"):
        nlp(text)


@pytest.mark.parametrize("labels", [None, ["PER"]])
def test_no_gold_under_the_key_lists_what_there_is(labels):
    nlp = spacy.blank("en")
    pipe = add_pnrnet(nlp)
    examples = make_examples(nlp, key="gold")
    examples[0].reference.ents = [Span(examples[0].reference, 3, 4, "GPE")]
    with pytest.raises(InputError, match=r"spans\['sc'\].*spans\['gold'\] \(10 spans\), doc.ents"):
        pipe.initialize(lambda: examples, labels=labels)


def test_another_key_is_scored_and_warns_about_score_weights(caplog):
    nlp = initialized(spans_key="nested")
    assert "spans_nested_f = 1.0" in caplog.text
    examples = make_examples(nlp, key="nested")[:1]
    assert fit(nlp, examples, steps=40).evaluate(examples)["spans_nested_f"] == 1.0


def test_an_unknown_label_is_an_error():
    nlp = initialized()
    with pytest.raises(InputError, match=r"'VEH' is not among.*add_label"):
        nlp.update([make_example(nlp, "[VEH A bus] left.")])


def test_initializing_again_starts_afresh_with_new_labels():
    nlp = initialized()
    example = make_example(nlp, "[VEH A bus] left.")
    nlp.initialize(lambda: [example])
    assert found(fit(nlp, [example], steps=30)(example.text)) == {(0, 5, "VEH")}


def test_an_unannotated_doc_adds_no_loss_but_an_empty_group_does():
    nlp = initialized()
    unannotated = Example(nlp.make_doc(TEXTS[0]), nlp.make_doc(TEXTS[0]))
    assert nlp.update([unannotated], sgd=False)["pnrnet"] == 0
    assert nlp.update([make_example(nlp, TEXTS[0])], sgd=False)["pnrnet"] > 0


def test_empty_docs_in_a_batch_change_nothing():
    nlp = initialized()
    first, second = make_examples(nlp)[:2]
    empty, blank = make_example(nlp, ""), make_example(nlp, " \n")
    loss = nlp.update([first, second], sgd=False)["pnrnet"]
    assert math.isfinite(loss)
    assert nlp.update([first, empty, blank, second], sgd=False)["pnrnet"] == pytest.approx(loss)
    assert nlp.update([empty, blank], sgd=False)["pnrnet"] == 0


@pytest.mark.parametrize("scale", [0.0, 1.0, 10.0])
def test_the_head_has_its_own_learning_rate(scale):
    nlp = initialized({"learn_rate_scale": scale})
    model = nlp.get_pipe("pnrnet").model
    head = model.shims[0].network.span_classifier.weight
    maxout = next(node for node in model.get_ref("tok2vec").walk() if node.name == "maxout")
    head_before, encoder_before = head.detach().clone(), maxout.get_param("W").copy()
    nlp.update(make_examples(nlp), sgd=Adam(1e-3, L2=0.0))
    # Adam's first step is the learning rate.
    assert abs(maxout.get_param("W") - encoder_before).max() == pytest.approx(1e-3, rel=0.01)
    assert torch.max(abs(head - head_before)).item() == pytest.approx(scale * 1e-3, rel=0.01)


def test_dropout_applies_in_training_only():
    nlp = initialized({"dropout": 0.5}, threshold=0.0)
    examples = make_examples(nlp)
    assert nlp.update(examples, sgd=False) != nlp.update(examples, sgd=False)
    first, second = (nlp(TEXTS[0]).spans["sc"].attrs["scores"].tolist() for _ in range(2))
    assert first == second


def test_set_ents_adds_a_flat_view_around_existing_entities(trained_path):
    nlp = spacy.load(trained_path, config={"components.pnrnet.set_ents": True})
    assert [ent.text for ent in nlp(TEXTS[1]).ents] == ["Ana", "the mayor of Lima"]
    doc = nlp.make_doc(TEXTS[1])
    doc.ents = [Span(doc, 3, 4, "TITLE")]
    assert [ent.text for ent in nlp(doc).ents] == ["Ana", "mayor", "Lima"]


def test_other_annotations_are_untouched(trained):
    doc = Doc(trained.vocab, words=["Ana", "met", "us"], ents=["B-X", "O", "O"])
    doc.spans["other"] = [doc[1:]]
    trained(doc)
    assert [ent.label_ for ent in doc.ents] == ["X"] and len(doc.spans["other"]) == 1
    assert doc.tensor.size == 0 and list(doc.user_data) == [("._.", "pnrnet_sc", 0, None)]


@pytest.mark.parametrize(
    ("model", "settings", "name"),
    [
        ({}, {"threshold": 1.5}, "threshold"),
        ({"pyramid_depth": 0}, {}, "pyramid_depth"),
        ({"width": 30}, {}, "attention_heads"),
        ({"dropout": 1.0}, {}, "dropout"),
        ({"max_mention_length": 2}, {}, "max_mention_length"),
        ({"queries": "learned", "decoder_depth": 0}, {}, "decoder_depth"),
        ({"tok2vec": None, "shape_width": 0}, {}, "no input"),
    ],
)
def test_a_setting_out_of_range_names_itself(model, settings, name):
    with pytest.raises(InputError, match=name):
        add_pnrnet(spacy.blank("en"), model, **settings)


def test_labels_stand_in_for_examples_whatever_the_sample_text():
    nlp = spacy.blank("en")
    pipe = add_pnrnet(nlp)
    sample = Example.from_dict(nlp.make_doc("Any words."), {})
    pipe.initialize(lambda: [sample], labels=["PER"])
    assert pipe.labels == ("PER",) and pipe.model.get_dim("nO") == 1
    with pytest.raises(InputError, match="found no gold"):
        pipe.initialize(lambda: make_examples(nlp, "another key"), labels=["PER"])


@pytest.mark.parametrize("place", ["ents", "other"])
def test_gold_in_another_place_is_named_after_a_bare_initialize(place):
    nlp = spacy.blank("en")
    add_pnrnet(nlp).add_label("PER")
    nlp.initialize()
    gold = {"entities": [(0, 3, "PER")]} if place == "ents" else {"spans": {place: [(0, 3, "PER")]}}
    with pytest.raises(InputError, match=f"no gold to learn from.*{place}"):
        nlp.update([Example.from_dict(nlp.make_doc("Ana spoke."), gold)])
