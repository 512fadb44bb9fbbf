import pytest
import spacy

import spacy_pnrnet as pnr
from spacy_pnrnet.training.abbreviations import suit_the_data

from ..helpers import SMALL, found, make_example, parse, write_export

DEFINED = "He has [ILL acute pain] ([ILL AP]) and low mood (LM), so [ILL AP] eased."


def examples(marked, count):
    nlp = spacy.blank("en")
    return [make_example(nlp, marked) for _ in range(count)]


def test_they_are_followed_where_texts_define_them_and_the_gold_does_not_object():
    assert suit_the_data(examples(DEFINED, 20), (), "sc")
    assert not suit_the_data(examples(DEFINED, 2), (), "sc")
    assert suit_the_data(examples(DEFINED, 2), [parse(DEFINED)[0]], "sc")
    assert not suit_the_data(examples(DEFINED.replace("[ILL AP]", "AP"), 20), (), "sc")


def test_an_abbreviation_is_what_its_long_form_is():
    nlp = spacy.blank("en")
    wrong = "He has [ILL acute pain] (AP) and low mood (LM), so [DRUG AP] eased. APs do not."
    doc = nlp.add_pipe("pnrnet_abbreviations")(make_example(nlp, wrong).reference)
    assert found(doc) == parse(DEFINED)[1]


@pytest.mark.parametrize("hold_out", [False, True])
def test_little_gold_gets_the_component_and_fine_tuning_keeps_it(tmp_path, hold_out):
    data = write_export(tmp_path / "few.jsonl", range(10), [DEFINED])
    nlp = pnr.train(data, tmp_path / "model", **SMALL | {"hold_out": hold_out, "epochs": 20})
    if not hold_out:
        nlp = pnr.train(data, base=tmp_path / "model", epochs=5)
        text, gold = parse(DEFINED.replace("AP", "APn"))
        assert found(nlp(text)) == gold
    assert nlp.pipe_names == ["pnrnet", "pnrnet_abbreviations"][: 2 - hold_out]
