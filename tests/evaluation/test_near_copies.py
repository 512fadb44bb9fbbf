"""A text that was edited, or pasted into a longer one, is not new."""

from random import Random

import pytest
import spacy
import srsly
from spacy.training import Example

import spacy_pnrnet as pnr
from spacy_pnrnet.data.corpus.split.near_copies import find_originals

from ..helpers import add_pnrnet

rng = Random(0)
WORDS = ["".join(rng.choices("abcdefghij", k=5)) for _ in range(300)]
NOTES = [" ".join(rng.choices(WORDS, k=60)) for _ in range(40)]
EDITED, PASTED = f"Today {NOTES[0]}", " ".join([*NOTES[20:25], NOTES[1], *NOTES[25:30]])


def rows(texts):
    return [{"text": text, "label": [[0, text.index(" "), "A"]]} for text in texts]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    srsly.write_jsonl(folder / "train.jsonl", rows(NOTES[:10]))
    nlp = spacy.blank("en")
    add_pnrnet(nlp)
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in pnr.read(folder / "train.jsonl")]
    nlp.update(examples, sgd=nlp.initialize(lambda: examples))
    nlp.to_disk(folder / "model")
    return folder / "model"


def test_evaluate_leaves_out_edited_pasted_and_excerpted_training_text(model, tmp_path):
    excerpt = " ".join(NOTES[2].split()[11:41])
    srsly.write_jsonl(tmp_path / "test.jsonl", rows([EDITED, PASTED, excerpt, *NOTES[30:]]))
    scores = pnr.evaluate(model, tmp_path / "test.jsonl")
    assert (scores["documents"], scores["trained_on_documents"]["found"]) == (10, 3)


def test_no_text_is_saved_for_it(model):
    saved = (model / "pnrnet/model").read_bytes()
    assert not any(word.encode() + b" " in saved for word in NOTES[0].split())


def test_a_split_keeps_a_note_with_the_longer_one_that_holds_it():
    originals = find_originals([*NOTES[:10], EDITED, PASTED])
    assert originals[10] == originals[0] and originals[11] == originals[1]
    assert len(set(originals)) == 10


def test_check_names_a_test_text_that_holds_a_training_text(tmp_path, spacy_cli):
    def check(texts):
        srsly.write_jsonl(tmp_path / "test.jsonl", rows(texts))
        return spacy_cli("pnrnet", "check", tmp_path / "train.jsonl", tmp_path / "test.jsonl")

    srsly.write_jsonl(tmp_path / "train.jsonl", rows(NOTES[:10]))
    assert "near-cop" in check([PASTED, *NOTES[30:]]) and "near-cop" not in check(NOTES[30:])
