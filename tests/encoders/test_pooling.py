"""Our word vectors and their gradients, against spacy-transformers' own."""

import json

import numpy
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.util import registry
from tokenizers import ByteLevelBPETokenizer

from spacy_pnrnet import InputError
from spacy_pnrnet.model.encoders.layers import find_encoder
from spacy_pnrnet.model.windows import Words

from ..helpers import (
    TEXTS,
    encoder_of,
    initialized,
    make_example,
    piecewise,
    transformer,
    word_vectors,
)
from .test_pretrained import SIZES, pipeline

THEIRS = {"@architectures": "spacy-transformers.Tok2VecTransformer.v3"}
STRIDED = {"@span_getters": "spacy-transformers.strided_spans.v1", "window": 5, "stride": 3}
# In the last, one wordpiece covers several tokens, and one token has several wordpieces.
SAMPLES = [TEXTS[0], "Lima", "Ana's mill (xyz) cannot 😀 grind."]


@pytest.fixture(scope="module")
def tiny_roberta(tmp_path_factory):
    folder, bpe = tmp_path_factory.mktemp("roberta"), ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator(
        [*TEXTS, *SAMPLES] * 2, 330, special_tokens=special, show_progress=False
    )
    merges = list(map(tuple, json.loads(bpe.to_str())["model"]["merges"]))
    tokenizer = transformers.RobertaTokenizer(bpe.get_vocab(), merges, model_max_length=38)
    tokenizer.save_pretrained(folder)
    config = transformers.RobertaConfig(**SIZES | {"vocab_size": len(tokenizer)})
    transformers.RobertaModel(config).save_pretrained(folder)
    return folder


def resolve(config):
    return registry.resolve({"model": config})["model"]


@pytest.mark.parametrize("kind", ["tiny_bert", "tiny_roberta"])
@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"pooling": {"@layers": f"reduce_{n}.v1"}}
            for n in ("mean", "max", "sum", "first", "last")
        ),
        {"get_spans": STRIDED, "grad_factor": 0.5},
    ],
    ids=lambda settings: str(next(iter(settings.values()))),
)
def test_vectors_and_gradients_are_those_of_spacy_transformers(kind, settings, english, request):
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = transformer(request.getfixturevalue(kind)) | {"transformer_config": still} | settings
    docs, results = list(english.pipe(SAMPLES)), []
    for model in (resolve(config), resolve(config | THEIRS)):
        vectors, backprop = model.initialize().begin_update(docs)
        backprop([numpy.cos(7 * rows) for rows in vectors])
        bert = (find_encoder(model) or model.layers[0].layers[0]).transformer
        results.append([*vectors, bert.get_input_embeddings().weight.grad])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_spacy_transformers_layer_in_the_piecewise_wrapper_becomes_ours(tiny_bert):
    config = transformer(tiny_bert) | {"pooling": {"@layers": "reduce_max.v1"}}
    ours, theirs = (initialized({"tok2vec": piecewise(c)}) for c in (config, config | THEIRS))
    assert encoder_of(theirs) is not None
    numpy.testing.assert_array_equal(word_vectors(theirs, SAMPLES), word_vectors(ours, SAMPLES))


def test_a_pooling_that_it_lacks_is_refused(tiny_bert):
    with pytest.raises(InputError, match="`pooling` must be one of reduce_mean"):
        pipeline(tiny_bert, pooling={"@layers": "ParametricAttention.v1"})


@pytest.mark.parametrize("name", ["mean", "max", "first"])
def test_a_word_with_no_wordpiece_gets_zeros(tiny_bert, name):
    nlp = pipeline(tiny_bert, pooling={"@layers": f"reduce_{name}.v1"})
    for invisible in "\u200b\xad\ufffd":
        texts = (["ana", invisible, "met"], ["ana", "met"], [invisible])
        rows, plain, alone = (word_vectors(nlp, [Doc(nlp.vocab, words=words)]) for words in texts)
        numpy.testing.assert_allclose(rows[[0, 2]], plain, atol=1e-5)
        assert plain.all() and not rows[1].any() and not alone.any()
    for marked in (["\u200b"], ["[PER Ana] \xad met \ufffd", "\u200b"]):
        assert nlp.update([make_example(nlp, m) for m in marked], sgd=False)["pnrnet"] > 0


@pytest.fixture(scope="module")
def filling(tiny_bert):
    return encoder_of(initialized({"tok2vec": piecewise(transformer(tiny_bert), piece_words=0)}))


def cut(encoder, english, lengths):
    """Each piece's words. Sentences have these lengths, in words of one wordpiece."""
    words = [word for length in lengths for word in [*["ana"] * (length - 1), "."]]
    doc = Doc(english.vocab, words=words)
    (pieces,) = encoder.cut([doc], [Words(doc)], None)
    return sorted((piece.words for piece in pieces), key=lambda each: each.start)


@pytest.mark.parametrize(
    ("lengths", "pieces"),
    [([6] * 7, [42]), ([6] * 8, [24, 24]), ([6] * 15, [30, 30, 30]), ([60, 5], [30, 30, 5])],
)
def test_pieces_are_filled_evenly_up_to_the_48_wordpieces(filling, english, lengths, pieces):
    assert list(map(len, cut(filling, english, lengths))) == pieces


@given(st.lists(st.integers(1, 100), min_size=1, max_size=12))
def test_filled_pieces_cover_every_word_once_within_the_limit(filling, english, lengths):
    pieces = cut(filling, english, lengths)
    assert [word for piece in pieces for word in piece] == list(range(sum(lengths)))
    assert max(map(len, pieces)) <= 46
