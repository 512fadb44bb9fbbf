"""Words that the tokenizer gives no wordpiece."""

import numpy
import pytest
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Ragged, reduce_first, reduce_last, reduce_max

from spacy_pnrnet.encoders.pooling import allow_empty_words

from ..helpers import make_example
from .test_pretrained import node_of, pipeline

MAX = {"@layers": "reduce_max.v1"}


@pytest.mark.parametrize(("make", "row"), [(reduce_max, 1), (reduce_first, 0), (reduce_last, 2)])
def test_values_and_gradients(make, row):
    data = numpy.array([[1], [5], [3]], dtype="float32")
    output, backprop = allow_empty_words(make())(Ragged(data, numpy.int32([0, 3, 0])), True)
    assert output.tolist() == [[0], data[row].tolist(), [0]]
    gradient = backprop(numpy.float32([[7], [8], [9]]))
    assert gradient.dataXd[:, 0].tolist() == [8 * (i == row) for i in range(3)]


@pytest.fixture(scope="module")
def nlp(tiny_bert):
    return pipeline(tiny_bert, pooling=MAX)


def check_rows(encoder, vocab):
    for invisible in "\u200b\xad\ufffd":
        texts = (["ana", invisible, "met"], ["ana", "met"], [invisible])
        rows, plain, alone = (encoder.predict([Doc(vocab, words=words)])[0] for words in texts)
        numpy.testing.assert_allclose(rows[[0, 2]], plain, atol=1e-5)
        assert plain.all() and not rows[1].any() and not alone.any()


def test_max_pooling_tags_and_learns(nlp):
    check_rows(nlp.get_pipe("pnrnet").model.layers[0], nlp.vocab)
    for marked in (["\u200b"], ["[PER Ana] \xad met \ufffd", "\u200b"]):
        assert nlp.update([make_example(nlp, m) for m in marked], sgd=False)["pnrnet"] > 0


def test_on_onnx(nlp):
    pytest.importorskip("onnxruntime")
    from spacy_pnrnet.optimize.onnx_export import export_encoder

    config = {"@architectures": "spacy_pnrnet.OnnxTransformer.v1", "pooling": MAX}
    encoder, node = registry.resolve({"encoder": config})["encoder"], node_of(nlp)
    encoder.shims[0].open(export_encoder(node.transformer, node.tokenizer, 48))
    check_rows(encoder, nlp.vocab)
