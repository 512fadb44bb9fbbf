"""The paper's network reads each sentence as a text of its own."""

import pytest
import srsly

from spacy_pnrnet.model.thinc_model import get_shim

from ..helpers import initialized

SENTENCES = ["Ana met the mayor of Lima.", "No.", "The Bank of Peru lent her a mill by the river."]


def spans(nlp, text, offset=0):
    doc = nlp(text)
    group = doc.spans["sc"]
    places = ((s.start_char + offset, s.end_char + offset, s.label_) for s in group)
    return dict(zip(places, group.attrs["scores"].tolist(), strict=True))


def one_by_one(nlp):
    text = " ".join(SENTENCES)
    return {k: v for each in SENTENCES for k, v in spans(nlp, each, text.index(each)).items()}


def test_a_doc_gives_the_spans_of_its_sentences():
    nlp = initialized({"form": "paper"}, threshold=0.0)
    expected = one_by_one(nlp)
    assert expected and spans(nlp, " ".join(SENTENCES)) == pytest.approx(expected, abs=1e-5)


def test_weights_of_format_1_go_on_reading_across_sentences():
    nlp = initialized({"form": "paper"}, threshold=0.0)
    shim = get_shim(nlp.get_pipe("pnrnet").model)
    message = srsly.msgpack_loads(shim.to_bytes())
    del message["reads_across_sentences"]
    old = srsly.msgpack_dumps(message | {"format_version": 1})
    shim.from_bytes(shim.from_bytes(old).to_bytes())
    assert spans(nlp, " ".join(SENTENCES)).keys() != one_by_one(nlp).keys()
