import pickle
from dataclasses import replace

import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

import spacy_pnrnet as pnr
from spacy_pnrnet.model.thinc_model import get_shim

from ..helpers import (
    NOTES,
    facts,
    fit,
    fit_notes,
    gold_doc,
    initialized,
    mention_in,
    note_examples,
)

LIMBS, CHEST, FEVER, FAILURE = NOTES


def weights(nlp):
    return get_shim(nlp.get_pipe("pnrnet").model).network.state_dict()


def without_attributes(notes):
    return {text: [replace(m, attributes={}) for m in gold] for text, gold in notes.items()}


def test_they_are_learned_saved_and_pickled(clinical, clinical_path):
    assert clinical.get_pipe("pnrnet").attributes == {
        "Assertion": ["Negated", "Possible"],
        "Past": [True],
    }
    for nlp in (clinical, spacy.load(clinical_path), pickle.loads(pickle.dumps(clinical))):
        for doc, gold in zip(nlp.pipe(NOTES), NOTES.values(), strict=True):
            assert facts(pnr.mentions(doc)) == facts(gold)


def test_the_doc_has_a_span_over_each_extent(clinical):
    limbs, failure = clinical.pipe([LIMBS, FAILURE])
    group = limbs.spans["sc"]
    assert [span.text for span in group] == ["upper or lower limb pain", "lower limb pain"]
    assert group.attrs["fragments"] == [[[3, 8], [18, 27]], [[12, 27]]]
    assert group.attrs["attributes"] == [{"Assertion": "Negated"}] * 2
    assert [span.text for span in failure.spans["sc"]] == [FAILURE[:30]] * 2


def test_whitespace_tokens_do_not_move_a_gap(clinical):
    doc = clinical("No upper  or lower \n limb  pain.")
    assert [m.text for m in pnr.mentions(doc)] == ["upper limb  pain", "lower \n limb  pain"]


def test_an_attribute_is_only_for_the_labels_that_carry_it(clinical_path):
    nlp = spacy.load(clinical_path)
    weights(nlp)["heads.attributes.bias"][[1, 4]] += 100
    assert {(m.label, *m.attribute_values) for m in pnr.mentions(nlp(CHEST))} == {
        ("Condition", "Assertion=Negated"),
        ("Drug", "Past"),
    }


def test_plain_gold_gets_no_more_network_and_other_gold_starts_from_the_same():
    plain = {
        text: [m for m in gold if not m.gaps] for text, gold in without_attributes(NOTES).items()
    }
    small, large = weights(fit_notes(plain, steps=0)), weights(fit_notes(steps=0))
    assert {name.split(".")[1] for name in large.keys() - small.keys()} == {
        "fragments",
        "attributes",
    }
    assert all(small[name].equal(large[name]) for name in small)
    assert not any("fragments" in name or "attributes" in name for name in small)


@pytest.mark.parametrize(
    "model", [{"learn_fragments": False, "learn_attributes": False}, {"decoder_depth": 0}]
)
def test_what_a_setting_leaves_unlearned_is_said(model, caplog):
    nlp = fit_notes(model=model, steps=40)
    assert "3 with a gap" in caplog.text and "attributes Assertion, Past" in caplog.text
    assert facts(pnr.mentions(nlp(LIMBS))) == facts(without_attributes(NOTES)[LIMBS][1:])


def test_identifiers_and_notes_are_neither_learned_nor_saved(caplog):
    notes = {
        text: [
            replace(m, attributes={"cui": "C01", "remark": f"ask Ana {m.fragments}"}) for m in gold
        ]
        for text, gold in NOTES.items()
    }
    nlp = fit_notes(notes, steps=1)
    assert caplog.text.count("attributes cui, remark") == 1
    assert not nlp.get_pipe("pnrnet").attributes and b"ask Ana" not in nlp.to_bytes()


def test_gold_that_was_not_annotated_for_an_attribute_teaches_nothing_of_it(clinical_path):
    nlp = spacy.load(clinical_path)
    examples = note_examples(nlp, without_attributes(NOTES))
    assert nlp.update(examples, sgd=False)["pnrnet_attributes"] > 5
    for example in examples:
        pnr.set_coverage(example.reference, attributes=[])
    assert nlp.update(examples, sgd=False)["pnrnet_attributes"] == 0
    # As `spacy train` does for a sourced component.
    examples = note_examples(nlp, without_attributes(NOTES))
    nlp.get_pipe("pnrnet").add_labels_from(lambda: examples)
    assert nlp.update(examples, sgd=False)["pnrnet_attributes"] == 0


def test_a_trained_network_gains_the_heads():
    nlp = fit(initialized({"pyramid_depth": 5}), steps=5)
    nlp.get_pipe("pnrnet").add_labels_from(lambda: note_examples(nlp))
    fit(nlp, note_examples(nlp), 80)
    assert facts(pnr.mentions(nlp(LIMBS))) == facts(NOTES[LIMBS])


def test_a_gap_beyond_the_heads_reach_is_reported(clinical_path):
    nlp, text = spacy.load(clinical_path), "left " + "a " * 49 + "arm"
    far = note_examples(nlp, {**NOTES, text: [mention_in(text, "left|arm", "Condition")]})
    (pipe := nlp.get_pipe("pnrnet")).add_labels_from(lambda: far)
    assert pipe.gold_report.unusable == {"with a gap over 48 words from its start": 1}


def test_entities_leave_out_a_mention_with_a_gap(clinical_path):
    nlp = spacy.load(clinical_path, config={"components.pnrnet.set_ents": True})
    assert [ent.text for ent in nlp(LIMBS).ents] == ["lower limb pain"]


def test_a_parent_has_all_of_its_childs_text(clinical):
    parts = ["upper|limb pain", "lower limb pain", "lower", "upper", "upper or lower limb pain"]
    gold = [mention_in(LIMBS, words, "A") for words in parts]
    doc = gold_doc(clinical, LIMBS, gold)
    assert pnr.find_parents(gold) == pnr.find_parents(doc.spans["sc"]) == [4, 4, 1, 0, None]


def test_spacys_scores_need_exact_fragments_and_count_attributes(clinical):
    first, second = NOTES[LIMBS]
    filled = replace(first, fragments=((first.start, first.end),))
    example = Example(*(gold_doc(clinical, LIMBS, [m, second]) for m in (filled, first)))
    scores = clinical.get_pipe("pnrnet").score([example])
    assert (scores["spans_sc_f"], scores["spans_sc_discontinuous_f"]) == (0.5, 0)
    assert scores["spans_sc_per_attribute"]["Assertion=Negated"]["f"] == 0.5


@pytest.fixture
def extensions():
    rules = {
        "is_negated": "Assertion=Negated",
        "doubt": "Assertion=Negated|Possible",
        "past": "Past",
    }
    yield rules
    for name in filter(Span.has_extension, rules):
        Span.remove_extension(name)


def test_attributes_become_extensions_of_spans_and_entities(clinical_path, extensions, tmp_path):
    nlp = spacy.load(clinical_path, config={"components.pnrnet.set_ents": True})
    nlp.add_pipe("pnrnet_extensions", config={"extensions": extensions})
    nlp.to_disk(tmp_path)
    docs = spacy.load(tmp_path).pipe([LIMBS, CHEST, FEVER])
    assert [(e.text, *map(e._.get, extensions)) for doc in docs for e in doc.ents] == [
        ("lower limb pain", True, True, False),
        ("chest pain", False, False, False),
        ("aspirin", False, False, True),
        ("fever", False, True, False),
        ("aspirin", False, False, False),
    ]


@pytest.mark.parametrize("rule", ["Assertion=negated", "Negated"])
def test_a_misspelt_rule_is_an_error(clinical_path, extensions, rule):
    nlp = spacy.load(clinical_path)
    nlp.add_pipe("pnrnet_extensions", config={"extensions": {"is_negated": rule}})
    with pytest.raises(pnr.InputError, match=r"never predicts.*Possible"):
        nlp(LIMBS)
