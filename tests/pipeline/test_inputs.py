"""Each input of the token encoder, and each way to supply the contextual one."""

import numpy
import pytest
import spacy
from spacy.tokens import Doc
from spacy.vectors import Vectors

from spacy_pnrnet.errors import InputError

from ..helpers import (
    GOLD,
    SMALL_CNN,
    TEXTS,
    add_pnrnet,
    fit,
    found,
    initialized,
    make_example,
    make_examples,
    piecewise,
    scored,
    transformer,
    word_vectors,
)

NO_INPUT = {"tok2vec": None, "shape_width": 0}


def learns_to_tell_apart(nlp, prepare=lambda doc: doc):
    """The two texts differ in one word, of the same shape."""
    examples = [make_example(nlp, "we saw [GPE Peru]"), make_example(nlp, "we saw [PER Anna]")]
    for example in examples:
        prepare(example.predicted)
    nlp.initialize(lambda: examples)
    fit(nlp, examples, steps=60)
    return all(
        found(nlp(prepare(nlp.make_doc(example.text)))) == found(example.reference)
        for example in examples
    )


def test_shapes_alone_cannot_tell_words_apart():
    nlp = spacy.blank("en")
    add_pnrnet(nlp, {"tok2vec": None})
    assert not learns_to_tell_apart(nlp)


def test_characters_alone():
    nlp = spacy.blank("en")
    add_pnrnet(nlp, {**NO_INPUT, "char_width": 8})
    assert learns_to_tell_apart(nlp)


@pytest.mark.parametrize("mode", ["lower case table", "floret"])
def test_static_vectors_alone(mode):
    nlp = spacy.blank("en")
    data = numpy.random.default_rng(0).normal(size=(50, 8)).astype("float32")
    if mode == "floret":
        nlp.vocab.vectors = Vectors(data=data, mode="floret", minn=2, maxn=3, hash_count=2)
    else:
        nlp.vocab.set_vector("peru", data[0])
        nlp.vocab.set_vector("anna", data[1])
    add_pnrnet(nlp, {**NO_INPUT, "static_vectors": True})
    assert learns_to_tell_apart(nlp)


@pytest.mark.parametrize("attribute", ["tag_", "pos_"])
def test_parts_of_speech_alone(attribute):
    def tag(doc):
        for token in doc:
            setattr(token, attribute, "PROPN" if token.text == "Peru" else "NOUN")
        return doc

    nlp = spacy.blank("en")
    add_pnrnet(nlp, {**NO_INPUT, "pos_width": 8})
    assert learns_to_tell_apart(nlp, tag)


def test_absent_vectors_say_how_to_supply_them():
    with pytest.raises(InputError, match="spacy init vectors"):
        initialized({"static_vectors": True})


def test_absent_parts_of_speech_say_how_to_supply_them():
    nlp = initialized({"pos_width": 8})
    with pytest.raises(InputError, match="annotating_components"):
        nlp.update(make_examples(nlp))
    with pytest.raises(InputError, match="tagger"):
        nlp(Doc(nlp.vocab, words=["no", "tags"]))


def with_encoder(kind, tiny_bert):
    nlp = spacy.blank("en")
    if kind == "tok2vec":
        nlp.add_pipe("tok2vec", config={"model": SMALL_CNN})
        tok2vec = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
    elif kind == "transformer":
        nlp.add_pipe("transformer", config={"model": {"name": str(tiny_bert)}})
        tok2vec = {
            "@architectures": "spacy-transformers.TransformerListener.v1",
            "pooling": {"@layers": "reduce_mean.v1"},
        }
    else:
        tok2vec = piecewise(transformer(tiny_bert))
    add_pnrnet(nlp, {"tok2vec": tok2vec})
    nlp.initialize(lambda: make_examples(nlp))
    return nlp


@pytest.mark.parametrize("kind", ["tok2vec", "transformer", "embedded"])
def test_each_encoder_trains_and_reloads(kind, tiny_bert, tmp_path):
    nlp = with_encoder(kind, tiny_bert)

    def encoding():
        return word_vectors(nlp, [nlp(TEXTS[0])])

    before = encoding()
    first, second = make_examples(nlp)[:2]
    fit(nlp, [first, make_example(nlp, ""), second], steps=60)
    assert abs(encoding() - before).max() > 0.1
    assert [found(doc) for doc in nlp.pipe([TEXTS[0], "", TEXTS[1]])] == [GOLD[0], set(), GOLD[1]]

    expected = pytest.approx(scored(nlp(TEXTS[0])))
    nlp.to_disk(tmp_path / "saved")
    nlp = spacy.load(tmp_path / "saved")
    assert scored(nlp(TEXTS[0])) == expected
    if kind != "embedded":
        nlp.replace_listeners(kind, "pnrnet", ["model.tok2vec"])
        nlp.remove_pipe(kind)
        nlp.to_disk(tmp_path / "replaced")
        assert scored(spacy.load(tmp_path / "replaced")(TEXTS[0])) == expected
