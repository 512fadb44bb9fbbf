"""Gaps and attributes through `train`: checkpoints, fine-tuning and teachers."""

from dataclasses import replace

import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.model.thinc_model import get_shim
from spacy_pnrnet.training.stages.dev_scores import DevSet

from ..helpers import NOTES, SMALL, facts, gold_doc, note_examples

SETTINGS = {
    "config": "cnn",
    "overrides": SMALL["overrides"] | {"components.pnrnet.model.pyramid_depth": 5},
}


def numbered(nlp, numbers, **changes):
    notes = ((f"{text} {n}", gold) for n in numbers for text, gold in NOTES.items())
    return [gold_doc(nlp, text, [replace(m, **changes) for m in gold]) for text, gold in notes]


def knows_the_notes(nlp):
    return all(facts(pnr.mentions(nlp(f"{t} 1"))) == facts(gold) for t, gold in NOTES.items())


def test_a_checkpoint_with_wrong_attributes_ranks_lower(clinical_path):
    nlp = spacy.load(clinical_path)
    dev = DevSet([example.reference for example in note_examples(nlp)], [], None)
    right = dev.evaluate(nlp)
    get_shim(nlp.get_pipe("pnrnet").model).network.state_dict()["heads.attributes.bias"][0] += 100
    wrong = dev.evaluate(nlp)
    assert right.figures["f"] == wrong.figures["f"] == right.value == 1 > wrong.value


def test_they_outlast_fine_tuning_on_gold_without_attributes_and_pass_to_a_student(
    clinical, tmp_path
):
    base = pnr.train(numbered(clinical, range(3)), tmp_path / "base", epochs=90, **SETTINGS)
    assert knows_the_notes(base)
    plain = numbered(clinical, range(3, 6), attributes={})
    tuned = pnr.train(plain, base=str(tmp_path / "base"), epochs=25)
    assert knows_the_notes(tuned)
    texts = [clinical.make_doc(doc.text) for doc in numbered(clinical, range(3))]
    assert knows_the_notes(pnr.train(texts, teacher=base, epochs=90, **SETTINGS))
