import unicodedata

import numpy
import pytest
import spacy

from ..helpers import SMALL_CNN, add_pnrnet, make_examples, piecewise, scored, transformer

TEXT = "José-María left the café. É. Zoë saw São Tomé and 서울."


@pytest.mark.parametrize("encoder", ["cnn", "bare cnn", "bert"])
def test_decomposed_accents_are_tagged_as_composed_ones(encoder, tiny_bert):
    bert = {**transformer(tiny_bert), "tokenizer_config": {"strip_accents": False}}
    tok2vec = {"cnn": piecewise(SMALL_CNN), "bare cnn": SMALL_CNN, "bert": piecewise(bert)}[encoder]
    nlp, host = spacy.blank("en"), spacy.blank("en")
    nlp.vocab.set_vector("café", numpy.ones(4, dtype="float32"))
    add_pnrnet(nlp, {"tok2vec": tok2vec, "char_width": 4, "static_vectors": True}, threshold=0.0)
    nlp.initialize(lambda: make_examples(nlp))
    host.vocab.vectors = nlp.vocab.vectors
    host.add_pipe("pnrnet", source=nlp)
    decomposed, expected = unicodedata.normalize("NFD", TEXT), scored(nlp(TEXT))
    for doc in (nlp(decomposed), host(decomposed)):
        assert doc.text == decomposed and expected and scored(doc) == expected
